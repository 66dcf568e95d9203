#include "commands/check/outline.hpp"

#include "base/phrases.hpp"
#include "checks/libraries/library_names.hpp"
#include "commands/check/devices.hpp"

namespace gdr {
namespace {

std::string pair_name(const Facts& facts, const Pair& pair) {
  return say("{} and {}", gpu_tag(facts, *pair.gpu), pair.nic->name);
}

// "kernel 6.8, NVIDIA driver 580.65.06 (open), ...", without what is not known.
std::string software_versions(const Facts& facts) {
  const Node& node = facts.node;
  Strings parts;
  const auto add = [&](std::string_view what, const std::string& version) {
    if (!version.empty()) parts.push_back(say("{} {}", what, version));
  };
  if (!node.platform.distribution.empty()) parts.push_back(node.platform.distribution);
  add("kernel", node.platform.kernel);
  add("NVIDIA driver", node.driver.version);
  add("OFED", node.stack.ofed_version);
  add("libibverbs", library_version(node.library(soname::verbs)));
  for (const Consumer& library : facts.consumers) add(library.title, library.version);
  return join(parts, ", ");
}

std::string firmware_versions(const Facts& facts) {
  Strings parts;
  for (const Gpu& gpu : facts.node.gpus) {
    const std::string vbios = vbios_of(facts, gpu);
    if (!vbios.empty()) add_once(parts, "GPU VBIOS " + vbios);
  }
  for (const Nic& nic : facts.node.nics) {
    if (!nic.firmware.empty()) add_once(parts, say("{} {}", nic.product.empty() ? "NIC" : nic.product, nic.firmware));
  }
  return join(parts, ", ");
}

Strings heading_of(const Report& report) {
  const Platform& platform = report.facts->node.platform;
  const std::string host = platform.host.empty() ? "Unnamed host" : platform.host;
  const std::string product = platform.product.empty() ? "" : say(" ({})", platform.product);
  Strings heading{say("{}{}, {}, gdr-doctor {} ({})", host, product, report.time, tool_version(), report.source)};
  const std::string software = software_versions(*report.facts);
  if (!software.empty()) heading.push_back("Software: " + software);
  const std::string firmware = firmware_versions(*report.facts);
  if (!firmware.empty()) heading.push_back("Firmware: " + firmware);
  return heading;
}

std::vector<Outline::Row> check_rows(const Report& report) {
  return collect(report.checks, [&](const CheckReport& check) {
    const Consumer* library = library_of(report, *check.check);
    const std::string id(check.check->id);
    const bool gives_answer = library && check.status != Status::skip && check.line == check.summary;
    if (gives_answer) return library_row(report, *library, id, check.line);
    return Outline::Row{shown_status(report, check.status), id, check.line};
  });
}

std::vector<Outline::Trial> trials_of(const Facts& facts) {
  std::vector<Outline::Trial> trials;
  for (const PairState& pair : facts.pairs) {
    if (!pair.selected) continue;
    const PairTrial& trial = facts.trial(pair);
    Strings parts{say("distance {}", pair.distance ? name_of(*pair.distance) : "unknown")};
    if (trial.host.outcome != Outcome::untested) parts.push_back("host memory: " + trial.host.text());
    for (const Route route : all_routes) {
      if (trial.routes[route].outcome != Outcome::untested)
        parts.push_back(say("{}: {}", route_label(route), trial.routes[route].text()));
    }
    trials.push_back({pair_name(facts, pair), join(parts, "; ")});
  }
  return trials;
}

std::vector<Outline::Timing> timings_of(const Facts& facts) {
  std::vector<Outline::Timing> timings;
  for (const PairState& pair : facts.pairs) {
    if (const auto& rates = facts.trial(pair).bandwidth) timings.push_back({pair_name(facts, pair), *rates});
  }
  return timings;
}

std::size_t count_warnings(const Report& report) {
  return static_cast<std::size_t>(std::ranges::count(report.findings, Status::warn, &Finding::status));
}

// Some calls are made in order to see how they fail, so on a healthy node the list would only mislead.
std::string failed_calls_of(const Report& report) {
  if (!report.root_cause() && count_warnings(report) == 0) return "";
  const auto text = [](const CallResult& result) { return say("{}: {}", result.call, result.text()); };
  return join(collect(report.facts->trials.failed_calls, text), "; ");
}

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
  FindingBlock block{.heading = say("{}: {}", kind_of(report, finding), name_of(finding.code)),
                     .tone = is_root ? tone_of(report.verdict) : tone_of(shown_status(report, finding.status)),
                     .message = finding.message,
                     .subjects = subjects_text(*report.facts, finding, extent),
                     .locations = finding.locations,
                     .evidence = finding.evidence,
                     .fix = finding.fix};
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

std::string conclusion_of_a_pass(const Report& report) {
  const Facts& facts = *report.facts;
  const std::size_t on_node = facts.node.gpus.size();
  const std::size_t in_scope = facts.plan.gpus.size();
  const std::string gpus =
      in_scope < on_node ? say("the {} checked, of {}", counted(in_scope, "GPU"), on_node) : counted(in_scope, "GPU");
  std::string text = report.verdict == Verdict::ready ? say("GPUDirect RDMA works on {}", gpus)
                                                      : say("nothing stands in the way of GPUDirect RDMA on {}, but {}",
                                                            gpus, report.why_only_likely);
  for (const std::string& caveat : report.caveats) text += "; " + caveat;
  const std::size_t warnings = count_warnings(report);
  return warnings == 0 ? text : say("{}; see {} above", text, counted(warnings, "warning"));
}

// Adds what both outlines end with.
void conclude(Outline& outline, const Report& report, const Extent& extent) {
  outline.timings = timings_of(*report.facts);
  outline.verdict = report.verdict;
  const Finding* root = report.root_cause();
  if (!root) {
    outline.conclusion = conclusion_of_a_pass(report);
    return;
  }
  outline.findings.push_back(block_of(report, *root, extent));
  outline.conclusion = say("{}: {}", name_of(root->code), root->title());
}

}  // namespace

Outline brief_outline(const Report& report) {
  Outline outline{.rows = area_rows(report)};
  // The page of a node's acceptance is kept as a record, so it says which node it is of.
  if (!report.facts->policy.like.empty()) outline.heading = heading_of(report);
  const Finding* root = report.root_cause();
  // On a node without a GPU, nothing else is worth reading.
  const bool lacks_gpus = root && root->code == Code::no_gpu;
  if (lacks_gpus) std::erase_if(outline.rows, [](const Outline::Row& row) { return row.status == Status::skip; });
  for (const Finding& finding : report.findings) {
    if (lacks_gpus || &finding == root || finding.status < Status::unknown || !finding.bears_on_verdict()) continue;
    // What closes the other route has its row, and the root cause's fix offers it as the other way out.
    const bool is_other_way =
        finding.secondary && finding.status == Status::fail && finding.code != Code::kernel_log_errors;
    if (!is_other_way) outline.findings.push_back(block_of(report, finding, brief_extent));
  }
  conclude(outline, report, brief_extent);
  return outline;
}

Outline full_outline(const Report& report) {
  Outline outline{.heading = heading_of(report),
                  .rows = check_rows(report),
                  .trials = trials_of(*report.facts),
                  .failed_calls = failed_calls_of(report)};
  for (const Finding& finding : report.findings) {
    if (&finding != report.root_cause()) outline.findings.push_back(block_of(report, finding, full_extent));
  }
  conclude(outline, report, full_extent);
  return outline;
}

}  // namespace gdr
