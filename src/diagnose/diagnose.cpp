#include <map>

#include "diagnose/steps.hpp"

namespace gdr {
namespace {

// Returns the first fault that left later checks nothing to examine.
std::optional<Code> run_checks(Report& report) {
  std::map<std::string_view, std::string> stopped;  // check -> why its dependants are skipped
  std::optional<Code> blocker;
  for (const Check& check : registry()) {
    const auto need = std::ranges::find_if(check.needs, [&](std::string_view id) { return stopped.contains(id); });
    if (need != check.needs.end()) {
      report.checks.push_back({&check, Status::skip, stopped[check.id] = stopped[*need]});
      continue;
    }
    CheckResult result;
    check.run(*report.facts, result);
    const bool skipped = !result.skipped.empty() && result.findings.empty();
    report.checks.push_back({&check, skipped ? Status::skip : Status::pass, skipped ? result.skipped : result.summary});
    if (result.nothing_left) {
      stopped[check.id] = say("follows from {}", result.findings.empty() ? check.id : name_of(result.findings[0].code));
    }
    for (Finding& finding : result.findings) {
      if (result.nothing_left && finding.status == Status::fail && !blocker) blocker = finding.code;
      finding.check = check.id;
      report.findings.push_back(std::move(finding));
    }
  }
  return blocker;
}

void close_consumers(Report& report, Code blocker) {
  for (Consumer* consumer : {&report.facts->nccl, &report.facts->ucx, &report.facts->ibgda}) {
    *consumer = {UsesGdr::no, say("no route to GPU memory ({})", name_of(blocker)), {blocker}};
  }
  for (CheckReport& check : report.checks) {
    if (check.status != Status::skip && is_one_of(check.check->area, {"nccl", "ucx", "ibgda"}))
      check.summary = "no: " + report.facts->nccl.reason;
  }
}

// Where no route works, the cheaper one's fix comes with the dearer one's.
void offer_the_other_way(Report& report) {
  if (!report.root_index) return;
  Finding& root = report.findings[*report.root_index];
  for (const PairState& pair : report.facts->pairs) {
    const RouteState& other =
        pair.routes[Route::dmabuf].is_alternative ? pair.routes[Route::dmabuf] : pair.routes[Route::peermem];
    const RouteState& own =
        pair.routes[Route::dmabuf].is_alternative ? pair.routes[Route::peermem] : pair.routes[Route::dmabuf];
    if (!other.is_alternative || other.incurable || own.broke || !has(own.causes, root.code)) continue;
    for (const Finding& finding : report.findings) {
      if (has(other.causes, finding.code)) append(root.fix.alternative, finding.fix.steps_with_reboot());
      if (has(own.causes, finding.code) && &finding != &root) append(root.fix.steps, finding.fix.steps);
    }
    return;
  }
}

void finish(Report& report) {
  for (Finding& finding : report.findings) {
    if (finding.fix.steps.empty()) finding.fix.steps = usual_fix(finding.code);
    const bool hardware =
        finding.code == Code::no_gpu || finding.code == Code::no_rdma_nic || finding.code == Code::gpu_unsupported;
    if (report.facts->node.platform.container && finding.scope == Scope::node && finding.status != Status::unknown &&
        !hardware) {
      finding.fix.steps.insert(finding.fix.steps.begin(), "# This belongs on the host, not in this container.");
    }
    const auto check =
        std::ranges::find(report.checks, finding.check, [](const CheckReport& line) { return line.check->id; });
    check->status = std::max(check->status, finding.status);
  }
}

}  // namespace

Report diagnose(Node node, Trials trials, Policy policy) {
  Report report{.source = std::string(name_of(node.mode))};
  report.facts = std::make_unique<Facts>(std::move(node), std::move(trials), std::move(policy));
  std::optional<Code> blocker = run_checks(report);
  if (!blocker && report.facts->plan.usable.empty()) {
    const auto no_link = std::ranges::find_if(report.findings, [](const Finding& finding) {
      return finding.status == Status::fail && finding.check.starts_with("nic.");
    });
    if (no_link != report.findings.end()) blocker = no_link->code;
  }
  if (blocker) close_consumers(report, *blocker);
  apply_policy(report);
  decide_verdict(report);
  offer_the_other_way(report);
  finish(report);
  report.summary = summarise(report);
  return report;
}

Report diagnose(const Recording& recording, Policy policy) {
  Report report = diagnose(read_node(recording), read_trials(recording), std::move(policy));
  report.time = recording.time;
  return report;
}

std::string_view tool_version() { return GDR_DOCTOR_VERSION; }

}  // namespace gdr
