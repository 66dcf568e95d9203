#include "gdr/checks/check.hpp"

namespace gdr {

void CheckResult::add(Finding finding) {
  if (finding.fix.steps.empty()) finding.fix.steps = usual_fix(finding.code);
  const auto same = std::ranges::find_if(findings, [&](const Finding& other) {
    return other.code == finding.code && other.status == finding.status && other.message == finding.message;
  });
  if (same == findings.end()) {
    findings.push_back(std::move(finding));
    return;
  }
  // Nodes with SR-IOV have thousands of NICs; a few show the pattern.
  constexpr std::size_t most = 32;
  for (const std::string& subject : finding.subjects) add_once(same->subjects, subject);
  for (const Evidence& evidence : finding.evidence) {
    if (same->evidence.size() < most) add_once(same->evidence, evidence);
  }
  for (const std::string& step : finding.fix.steps) {
    if (same->fix.steps.size() < most) add_once(same->fix.steps, step);
  }
  same->secondary = same->secondary && finding.secondary;
}

}  // namespace gdr
