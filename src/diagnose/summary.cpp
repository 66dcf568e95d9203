#include "diagnose/steps.hpp"
#include "gdr/base/phrases.hpp"
#include "gdr/base/quoting.hpp"

namespace gdr {
namespace {

constexpr std::size_t longest = 80;

// Schedulers pass the line through a shell, and fold equal lines of many nodes.
std::string extended(const std::string& line, const std::string& more) {
  const bool plain = more == printable(more) && more.find_first_of("'\"`$\\|;&<>", 1) == more.npos;
  return plain && line.size() + more.size() <= longest ? line + more : line;
}

std::string lead_with(const Finding& finding) {
  const std::string line = say("{}: {}", name_of(finding.code), entry(finding.code).title);
  const auto& steps = finding.fix.steps;
  const auto command = std::ranges::find_if(steps, [](const std::string& step) { return !step.starts_with('#'); });
  if (command != steps.end() && command->starts_with("sudo modprobe "))
    return extended(line, "; run " + command->substr(5));
  const bool device = !finding.subjects.empty() && finding.subjects.size() <= 2 && finding.scope == Scope::node;
  return device ? extended(line, say(" ({})", finding.subjects[0])) : line;
}

}  // namespace

std::string summarise(const Report& report) {
  if (const Finding* root = report.root_cause()) return lead_with(*root);
  const Facts& facts = *report.facts;
  const auto warnings = filter(report.findings, [](const Finding& finding) { return finding.status == Status::warn; });
  if (!warnings.empty() && facts.policy.fail_on == FailOn::warn) return lead_with(warnings[0]);
  const std::string gpus = counted(facts.plan.gpus.size(), "GPU");
  std::string line = report.verdict == Verdict::ready ? say("ready: bytes compared on {}", gpus)
                                                      : say("likely-ready: {}, no transfer tried", gpus);
  if (warnings.empty()) return line;
  const std::string more = warnings.size() > 1 ? say(" +{}", warnings.size() - 1) : "";
  return extended(line, say("; warn {}{}", name_of(warnings[0].code), more));
}

}  // namespace gdr
