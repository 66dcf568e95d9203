#include "core/judge.hpp"

namespace gdr {
namespace {

// Of the unknowns, only a failed test on host memory is a finding about the node rather than a gap in the run.
bool may_be_escalated(const Finding& finding) {
  const bool about_host_memory = finding.code == Code::host_loopback_failed || finding.code == Code::host_pin_failed;
  return finding.status == Status::warn || (finding.status == Status::unknown && about_host_memory);
}

void apply_policy(std::vector<Finding>& findings, const Policy& policy) {
  for (Finding& finding : findings) {
    if (finding.weighed) continue;
    if (has(policy.ignored, finding.code)) {
      finding.status_before_ignoring = finding.status;
      finding.status = Status::info;
    } else if (has(policy.escalated, finding.code) && may_be_escalated(finding)) {
      finding.status = Status::fail;
    }
  }
}

// Lower comes first, and check order breaks ties. Among failures, the node's come before this process's. Among gaps,
// one with a name of its own comes before a bare not-observed.
std::pair<bool, bool> rank_as_cause(const Finding& finding) {
  if (finding.status == Status::fail) return {finding.secondary, finding.scope == Scope::process};
  return {finding.code == Code::not_observed, finding.secondary};
}

template <class Test>
std::optional<std::size_t> first_cause(const std::vector<Finding>& findings, Test is_candidate) {
  std::optional<std::size_t> best;
  for (std::size_t i = 0; i < findings.size(); ++i) {
    if (!is_candidate(findings[i])) continue;
    if (!best || rank_as_cause(findings[i]) < rank_as_cause(findings[*best])) best = i;
  }
  return best;
}

bool is_failure(const Finding& finding) { return finding.status == Status::fail; }

bool counts_against_node(const Finding& finding, const Policy& policy) {
  return is_failure(finding) && !(policy.node_scope && finding.scope == Scope::process);
}

// Wrong bytes rule out `ready`, even where the site ignores them and other bytes were right.
bool leaves_doubt(const Finding& finding) {
  return finding.code == Code::data_corrupt || (finding.status == Status::unknown && !finding.secondary);
}

// An ignored fault still says why nothing was proven.
bool explains_a_gap(const Finding& finding) {
  const Status status = finding.status_before_ignoring.value_or(finding.status);
  return finding.bears_on_verdict() && (status == Status::unknown || status == Status::fail);
}

Verdict verdict_of(const std::vector<Finding>& findings, Verdict supported, const Policy& policy) {
  const auto fails = [&](const Finding& finding) { return counts_against_node(finding, policy); };
  if (std::ranges::any_of(findings, fails)) return Verdict::not_ready;
  const bool in_doubt = std::ranges::any_of(findings, is_failure) || std::ranges::any_of(findings, leaves_doubt);
  return in_doubt ? Verdict::unknown : supported;
}

std::optional<std::size_t> root_cause_among(const std::vector<Finding>& findings, const Policy& policy) {
  const auto fails = [&](const Finding& finding) { return counts_against_node(finding, policy); };
  if (const auto fault = first_cause(findings, fails)) return fault;
  if (const auto own_fault = first_cause(findings, is_failure)) return own_fault;
  return first_cause(findings, explains_a_gap);
}

Strings caveats_of_warnings(const std::vector<Finding>& findings) {
  Strings caveats;
  for (const Finding& finding : findings) {
    if (finding.status == Status::warn && !finding.caveat.empty()) add_once(caveats, finding.caveat);
  }
  return caveats;
}

}  // namespace

Ruling judge(Case found, const Policy& policy) {
  Ruling ruling{.findings = std::move(found.findings)};
  apply_policy(ruling.findings, policy);
  ruling.verdict = verdict_of(ruling.findings, found.supported, policy);
  if (ruling.passes()) {
    ruling.caveats = caveats_of_warnings(ruling.findings);
    append(ruling.caveats, found.caveats);
  } else {
    ruling.root_index = root_cause_among(ruling.findings, policy).value_or(ruling.findings.size());
    if (ruling.root_index == ruling.findings.size()) ruling.findings.push_back(found.gap);
  }
  for (Finding& finding : ruling.findings) {
    if (finding.fix.steps.empty()) finding.fix.steps = usual_fix(finding.code);
  }
  ruling.summary = summarise(ruling, found, policy.fail_on);
  ruling.exit_status = exit_status_of(ruling.verdict, ruling.count(Status::warn) > 0, policy.fail_on);
  return ruling;
}

std::size_t Ruling::count(Status status) const {
  return static_cast<std::size_t>(std::ranges::count(findings, status, &Finding::status));
}

int exit_status_of(Verdict verdict, bool warned, FailOn fail_on) {
  if (fail_on == FailOn::never) return 0;
  if (verdict == Verdict::unknown) return 2;
  return verdict == Verdict::not_ready || (warned && fail_on == FailOn::warn) ? 1 : 0;
}

}  // namespace gdr
