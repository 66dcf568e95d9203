#include <map>

#include "core/report.hpp"

namespace gdr {
namespace {

// Why the checks that need this one are skipped.
std::string why_dependants_stop(const Check& check, const CheckResult& result) {
  if (!result.findings.empty()) return say("follows from {}", name_of(result.findings.front().code));
  return result.skipped.empty() ? say("follows from {}", check.id) : result.skipped;
}

// Returns the first fault that left later checks nothing to examine.
std::optional<Code> run_checks(Report& report) {
  std::map<std::string_view, std::string> stopped;  // check -> why its dependants are skipped
  std::optional<Code> blocker;
  for (const Check& check : registry()) {
    if (!check.run) continue;
    const auto need = std::ranges::find_if(check.needs, [&](std::string_view id) { return stopped.contains(id); });
    if (need != check.needs.end()) {
      stopped[check.id] = stopped.at(*need);
      report.checks.push_back({&check, Status::skip, stopped.at(check.id)});
      continue;
    }
    CheckResult result;
    check.run(*report.facts, result);
    const bool is_skipped = !result.skipped.empty() && result.findings.empty();
    report.checks.push_back(
        {&check, is_skipped ? Status::skip : Status::pass, is_skipped ? result.skipped : result.summary});
    if (result.nothing_left) stopped[check.id] = why_dependants_stop(check, result);
    for (Finding& finding : result.findings) {
      if (result.nothing_left && finding.status == Status::fail && !blocker) blocker = finding.code;
      finding.check = check.id;
      report.findings.push_back(std::move(finding));
    }
  }
  return blocker;
}

// The checks go on without a link, since registration needs none, but no library can work without one.
std::optional<Code> fault_that_leaves_no_link(const Report& report) {
  const Plan& plan = report.facts->plan;
  if (std::ranges::any_of(plan.usable, [&](const Nic* nic) { return plan.is_rail(*nic); })) return std::nullopt;
  const auto is_nic = [&](const std::string& subject) {
    return std::ranges::any_of(plan.nics, [&](const Nic* nic) { return nic->name == subject; });
  };
  for (const Finding& finding : report.findings) {
    if (finding.status == Status::fail && std::ranges::any_of(finding.subjects.texts(), is_nic)) return finding.code;
  }
  return std::nullopt;
}

void close_consumers(Report& report, Code blocker) {
  for (Consumer& consumer : report.facts->consumers) {
    consumer.close(blocker);
    CheckReport& check =
        *std::ranges::find(report.checks, consumer.check, [](const CheckReport& line) { return line.check->id; });
    if (check.status != Status::skip && consumer.basis == Basis::predicted) check.summary = consumer.summary();
  }
}

void report_shortfalls(Report& report, const std::vector<Finding>& shortfalls) {
  add_shortfalls(report.findings, shortfalls);
  const Check& check = *std::ranges::find(registry(), like_check, &Check::id);
  const std::string summary = shortfalls.empty() ? say("all is as in {}", report.facts->policy.like) : "";
  report.checks.push_back({&check, Status::pass, summary});
}

std::string line_of(const Finding& finding) {
  return say("{}: {}{}", name_of(finding.code), finding.title(), finding.ignored() ? " (ignored)" : "");
}

// A check's own summary was written before the site's policy was applied, and describes only what passed.
void settle_check(CheckReport& check, const std::vector<Finding>& findings) {
  const Finding* gravest = nullptr;
  const Finding* ignored = nullptr;
  for (const Finding& finding : findings) {
    if (finding.check != check.check->id) continue;
    if (!gravest || finding.status > gravest->status) gravest = &finding;
    if (finding.status_before_ignoring > Status::info && !ignored) ignored = &finding;
  }
  if (gravest) check.status = gravest->status;
  if (ignored) check.summary = line_of(*ignored);
  if (gravest && (check.status > Status::info || check.summary.empty())) {
    check.line = line_of(*gravest);
  } else {
    check.line = check.summary.empty() ? check.check->title : check.summary;
  }
}

Report concluded(Report report) {
  apply_requirements(report);
  locate_nics(*report.facts, report.findings);
  judge_node(report);
  complete_fixes(report);
  for (CheckReport& check : report.checks) settle_check(check, report.findings);
  return report;
}

}  // namespace

Report diagnose(Node node, Trials trials, Policy policy, const FindShortfalls& find_shortfalls) {
  Report report;
  report.source = node.source->name;
  report.facts = std::make_shared<Facts>(std::move(node), std::move(trials), std::move(policy));
  std::optional<Code> blocker = run_checks(report);
  if (!blocker) blocker = fault_that_leaves_no_link(report);
  if (blocker) close_consumers(report, *blocker);
  weigh_kernel_log(*report.facts, report.findings);
  if (find_shortfalls) report_shortfalls(report, find_shortfalls(concluded(report)));
  return concluded(std::move(report));
}

Report diagnose(const Recording& recording, Policy policy, const FindShortfalls& find_shortfalls) {
  Report report = diagnose(read_node(recording), read_trials(recording), std::move(policy), find_shortfalls);
  report.time = recording.time;
  return report;
}

}  // namespace gdr
