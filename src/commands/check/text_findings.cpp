// The details of what is wrong, in the text report.
#include "base/phrases.hpp"
#include "commands/check/text.hpp"

namespace gdr {
namespace {

// How much of each finding is shown.
struct Extent {
  std::size_t evidence_of_root;
  std::size_t evidence_of_others;
  std::size_t evidence_of_several_nics;  // which is the same for each
  std::size_t gpus;
  std::size_t other_subjects;
  bool with_repeats = false;  // evidence that the message already gives
};
constexpr Extent brief_extent{
    .evidence_of_root = 3, .evidence_of_others = 2, .evidence_of_several_nics = 1, .gpus = 2, .other_subjects = 8};
constexpr Extent full_extent{.evidence_of_root = 64,
                             .evidence_of_others = 64,
                             .evidence_of_several_nics = 64,
                             .gpus = 64,
                             .other_subjects = 64,
                             .with_repeats = true};

// GPUs, then NICs, then the rest. Empty where the message or the locations name every one.
std::string subjects_text(const Facts& facts, const Finding& finding, const Extent& extent) {
  Strings message_words = split(finding.message, " ,;()=");
  for (std::string& word : message_words) {
    if (word.ends_with('.') || word.ends_with(':')) word.pop_back();
  }
  for (const Location& location : finding.locations) append(message_words, {location.nic.device, location.pci});
  const auto is_named = [&](const std::string& subject) { return has(message_words, subject); };
  if (std::ranges::all_of(finding.subjects.texts(), is_named)) return "";
  Strings gpus;
  Strings named_things;
  Strings addresses;
  for (const std::string& subject : finding.subjects.texts()) {
    const auto gpu = std::ranges::find(facts.node.gpus, subject, &Gpu::pci);
    if (gpu != facts.node.gpus.end()) {
      gpus.push_back(gpu_label(*gpu));
    } else if (parse_pci_address(subject)) {
      addresses.push_back(subject);
    } else {
      named_things.push_back(subject);
    }
  }
  const bool every_gpu = gpus.size() > extent.gpus && gpus.size() == facts.node.gpus.size();
  const Nics& rails = facts.plan.all_rails;
  const bool every_rail = every_gpu && rails.size() > 2 && named_things.size() == rails.size() &&
                          std::ranges::all_of(rails, [&](const Nic* rail) { return has(named_things, rail->name); });
  if (every_rail) named_things = {say("all {} compute NICs", rails.size())};
  Strings parts{every_gpu ? say("all {} GPUs", gpus.size()) : some_of(gpus, extent.gpus),
                some_of(named_things, extent.other_subjects), some_of(addresses, extent.gpus)};
  std::erase(parts, "");
  return join(parts, "; ");
}

std::string kind_of(const Report& report, const Finding& finding) {
  if (&finding == report.root_cause())
    return report.verdict == Verdict::not_ready ? say("Root cause ({})", name_of(finding.confidence)) : "Why unknown";
  if (finding.status == Status::fail) return "Also failing";
  if (finding.status == Status::warn) return "Warning";
  if (finding.status == Status::unknown) return "Not checked";
  return finding.ignored() ? "Ignored" : "Note";
}

FindingBlock block_of(const Report& report, const Finding& finding, const Extent& extent) {
  const bool is_root = &finding == report.root_cause();
  FindingBlock block = plain_block(report, finding, subjects_text(*report.facts, finding, extent));
  block.heading = say("{}: {}", kind_of(report, finding), name_of(finding.code));
  block.tone = is_root ? tone_of(report.verdict) : tone_of(shown_status(report, finding.status));
  const auto repeats_message = [&](const Evidence& evidence) {
    return contains(finding.message, evidence.source) && contains(finding.message, evidence.value);
  };
  if (!extent.with_repeats) std::erase_if(block.evidence, repeats_message);
  std::size_t most_evidence = is_root ? extent.evidence_of_root : extent.evidence_of_others;
  if (block.locations.size() > 1) most_evidence = extent.evidence_of_several_nics;
  block.evidence.resize(std::min(block.evidence.size(), most_evidence));
  if (block.locations.size() > extent.other_subjects) {
    block.locations.resize(extent.other_subjects);
    block.subjects = say("{} NICs, of which these are the first", finding.locations.size());
  }
  return block;
}

bool is_shown_without_v(const Finding& finding) {
  // What closes the other route has its row, and the root cause's fix offers it as the other way out.
  const bool is_other_way =
      finding.secondary && finding.status == Status::fail && finding.code != Code::kernel_log_errors;
  return finding.status >= Status::unknown && finding.bears_on_verdict() && !is_other_way;
}

}  // namespace

void print_findings(Page& page, const Report& report, bool verbose) {
  const Extent& extent = verbose ? full_extent : brief_extent;
  const Finding* root = report.root_cause();
  // On a node without a GPU, only the root cause is shown.
  const bool lacks_gpus = root && root->code == Code::no_gpu;
  for (const Finding& finding : report.findings) {
    const bool is_shown = verbose || (!lacks_gpus && is_shown_without_v(finding));
    if (is_shown && &finding != root) print_finding(page, block_of(report, finding, extent));
  }
  if (root) print_finding(page, block_of(report, *root, extent));
}

}  // namespace gdr
