#include "checks/libraries/measurement.hpp"

#include "base/phrases.hpp"

namespace gdr::checks {

bool was_to_be_run(const Facts& facts, std::string_view library) {
  return facts.live() && has(facts.policy.proved, library) && !facts.plan.gpus.empty();
}

Consumer measure(const Facts& facts, std::string_view title, const std::vector<GdrUse>& predictions,
                 const JudgeRun& judge) {
  std::vector<GdrUse> parts = predictions;
  std::vector<LibraryRun> runs;
  std::vector<Finding> findings;
  Strings obstacles;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const RunResult result = judge(*facts.plan.gpus.at(i), predictions[i]);
    if (!result.obstacle.empty()) {
      obstacles.push_back(result.obstacle);
      parts[i] = in_doubt(parts[i], result.obstacle);
      continue;
    }
    parts[i] = result.use;
    if (parts[i].uses_gdr != UsesGdr::no) parts[i].nics = predictions[i].nics;
    runs.push_back(result.run);
    append(findings, result.findings);
  }

  Consumer consumer{combine(parts, "GPU")};
  if (consumer.uses_gdr == UsesGdr::yes && runs.size() > 1)
    consumer.reason = say("{} moved the memory of {} with GDR", title, counted(runs.size(), "GPU"));
  if (!obstacles.empty()) {
    const std::string where = runs.empty() ? "" : say(" on {} of {}", obstacles.size(), counted(parts.size(), "GPU"));
    consumer.why_not_run = say("{} could not be run{}: {}", title, where, obstacles[0]);
    if (has(obstacles, consumer.reason)) consumer.reason = consumer.why_not_run;
  }
  consumer.basis = runs.empty() ? Basis::predicted : Basis::measured;
  consumer.runs = std::move(runs);
  consumer.run_findings = std::move(findings);
  return consumer;
}

std::string why_not_started(const Facts& facts, std::string_view library, const Gpu& gpu) {
  const char* soname = find_library(library)->soname;
  if (!facts.node.library(soname).known()) {
    const std::string named = facts.policy.file_of(library);
    return named.empty() ? say("{} was not found; name it with --{}-library", soname, library)
                         : say("there is no file {}", named);
  }
  const auto fault = cuda_fault(facts, gpu);
  if (fault) return fault == Code::gpu_busy ? "the GPU is busy" : "CUDA cannot use the GPU";
  return "the GPU could not be probed in time";
}

GdrUse seen_without_gdr(const Facts& facts, const GdrUse& seen, const GdrUse& predicted, Finding unexplained,
                        std::vector<Finding>& findings) {
  if (facts.plan.usable.empty()) return {seen.uses_gdr, say("{}, since there is no usable RDMA NIC", seen.reason)};
  GdrUse result = seen;
  if (predicted.lacks_gdr()) {
    result = predicted;
    result.uses_gdr = seen.uses_gdr;
    result.reason = say("{}; {}", seen.reason, predicted.reason);
  }
  if (!result.causes.empty()) return result;
  result.causes = {Code::job_without_gdr};
  unexplained.scope = Scope::process;
  unexplained.message = say("{}.{}", result.reason, unexplained.message);
  unexplained.fix.steps = result.way_round.empty() ? seen.way_round : result.way_round;
  findings.push_back(std::move(unexplained));
  return result;
}

GdrUse seen_unfinished(const std::string& reason, const GdrUse& predicted) {
  if (!predicted.lacks_gdr())
    return {UsesGdr::unknown, reason + "; two ranks on one port may fail where two hosts would not"};
  GdrUse result = predicted;
  result.reason = say("{}; {}", reason, predicted.reason);
  return result;
}

void report_runs(const Facts& facts, std::string_view library, CheckResult& out) {
  const Consumer& consumer = facts.consumer(library);
  if (consumer.basis == Basis::measured) out.summary = consumer.summary();
  const std::string& obstacle = consumer.why_not_run;
  if (!obstacle.empty() && obstacle != consumer.reason)
    out.summary += say("{}{}", out.summary.empty() ? "" : "; ", obstacle);
  if (out.summary.empty())
    out.skipped = facts.live() ? say("not asked for (--prove {})", library) : "no driver was called";
  if (out.summary.empty() && !obstacle.empty()) out.skipped = say("{} could not be run", consumer.title);
  for (const Finding& finding : consumer.run_findings) out.add(finding);
}

}  // namespace gdr::checks
