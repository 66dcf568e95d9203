// The summary line, which becomes a scheduler's drain reason.
#include "base/phrases.hpp"
#include "base/quoting.hpp"
#include "core/steps.hpp"

namespace gdr {
namespace {

constexpr std::size_t longest_summary = 80;

// Schedulers pass the line through a shell.
bool is_shell_safe(std::string_view text) {
  return text == printable(text) && text.find_first_of("'\"`$\\|;&<>") == text.npos;
}

// The line with the first of these endings that fits, or without any.
std::string with_ending(const std::string& line, const Strings& endings) {
  for (const std::string& ending : endings) {
    if (line.size() + ending.size() <= longest_summary) return line + ending;
  }
  return line;
}

// "2 of 8 GPUs", or "8 GPUs" where that is all of them.
std::string share_of(std::size_t part, std::size_t whole, std::string_view noun) {
  return part < whole ? say("{} of {}", part, counted(whole, noun)) : counted(part, noun);
}

// Ways to name the finding's devices, the fullest first.
Strings device_phrases(const Facts& facts, const Finding& finding) {
  const auto is_subject = [&](const Gpu& gpu) { return has(finding.subjects, gpu.pci); };
  const std::vector<Gpu> gpus = filter(facts.node.gpus, is_subject);
  const Strings others = filter(finding.subjects, [&](const std::string& subject) {
    return std::ranges::count(gpus, subject, &Gpu::pci) == 0 && is_shell_safe(subject);
  });
  if (gpus.size() > 1) return {share_of(gpus.size(), facts.node.gpus.size(), "GPU")};
  if (gpus.empty()) {
    if (others.empty()) return {};
    return {some_of(others), others.size() == 1 ? others[0] : say("{} +{}", others[0], others.size() - 1)};
  }
  const std::string number = say("GPU{}", gpus[0].index);
  Strings phrases{say("{} {}", number, gpus[0].pci), number};
  if (!others.empty()) phrases.insert(phrases.begin(), say("{}, {}", number, others[0]));
  return phrases;
}

std::string summary_of(const Facts& facts, const Finding& finding) {
  const std::string code = say("{}: ", name_of(finding.code));
  const bool own_words = !finding.headline.empty() && is_shell_safe(finding.headline);
  const std::string usual(entry(finding.code).title);
  std::string line = with_ending(code, own_words ? Strings{finding.headline, usual} : Strings{usual});
  if (!finding.fix.short_command.empty()) return with_ending(line, {"; run " + finding.fix.short_command});
  if (finding.scope != Scope::node) return line;
  const bool names_its_devices = !finding.subjects.empty() && has(split(line, " ,:"), finding.subjects.front());
  if (names_its_devices && finding.code == Code::port_down) return line;
  const Strings phrases =
      filter(device_phrases(facts, finding), [&](const std::string& phrase) { return !contains(line, phrase); });
  return with_ending(line, collect(phrases, [](const std::string& phrase) { return say(" ({})", phrase); }));
}

// "mlx5_3 +3 down", for rails that only warn.
std::string dead_rails_caveat(const Report& report) {
  Strings dead;
  for (const Finding& finding : report.findings) {
    if (finding.code == Code::port_down && finding.status == Status::warn) append(dead, finding.subjects);
  }
  if (dead.empty()) return "";
  const std::string share = say("{} of {} rails down", dead.size(), report.facts->plan.all_rails.size());
  if (!is_shell_safe(dead[0])) return share;
  return dead.size() == 1 ? say("{} is down", dead[0]) : say("{} ({} +{})", share, dead[0], dead.size() - 1);
}

// The libraries that will not use what the node can do.
std::string libraries_caveat(const Facts& facts) {
  for (const UsesGdr answer : {UsesGdr::no, UsesGdr::partly}) {
    Strings titles;
    for (const Consumer& library : facts.consumers) {
      if (library.wanted && library.uses_gdr == answer) titles.emplace_back(library.title);
    }
    if (titles.empty()) continue;
    return say("{} {}", join(titles, ", "), answer == UsesGdr::no ? "will not use GDR" : "partly without GDR");
  }
  return "";
}

}  // namespace

std::string summarise(const Report& report) {
  const Facts& facts = *report.facts;
  if (const Finding* root = report.root_cause()) return summary_of(facts, *root);
  const auto warnings = filter(report.findings, [](const Finding& finding) { return finding.status == Status::warn; });
  if (!warnings.empty() && facts.policy.fail_on == FailOn::warn) return summary_of(facts, warnings[0]);

  const std::string gpus = share_of(facts.plan.gpus.size(), facts.node.gpus.size(), "GPU");
  const char* gap = facts.live() ? "transfer not proven" : "no transfer tried";
  std::string line = report.verdict == Verdict::ready ? say("ready: bytes compared on {}", gpus)
                                                      : say("likely-ready: {}, {}", gpus, gap);
  for (const std::string& caveat : caveats_of_a_pass(report)) line = with_ending(line, {"; " + caveat});
  const auto others = filter(warnings, [](const Finding& finding) { return finding.code != Code::port_down; });
  if (others.empty()) return line;
  const std::string more = others.size() > 1 ? say(" +{}", others.size() - 1) : "";
  return with_ending(line,
                     {say("; warn {}{}", name_of(others[0].code), more), "; " + counted(others.size(), "warning")});
}

Strings caveats_of_a_pass(const Report& report) {
  return filter(Strings{dead_rails_caveat(report), libraries_caveat(*report.facts)},
                [](const std::string& caveat) { return !caveat.empty(); });
}

}  // namespace gdr
