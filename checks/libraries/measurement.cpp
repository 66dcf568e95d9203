#include "checks/libraries/measurement.hpp"

#include "base/fields.hpp"
#include "base/phrases.hpp"

namespace gdr::checks {
namespace {

Finding run_finding(const SeenRun& run, Code code, Status status, const std::string& message) {
  Finding finding{.code = code, .status = status, .subjects = {run.gpu.pci}, .message = message};
  if (!run.hint.empty()) finding.message += " " + run.hint;
  finding.evidence = {{run.library.soname, run.facts.node.library(run.library.soname).value_or("")}};
  append(finding.evidence, run.evidence);
  return finding;
}

}  // namespace

std::optional<LibraryInterruption> SeenRun::interruption() const {
  const auto text = recorded(say("{}-interruption", library.name));
  return text ? std::optional(decode<LibraryInterruption>(*text)) : std::nullopt;
}

std::string SeenRun::what_stopped_it() const {
  const LibraryInterruption end = interruption().value_or(LibraryInterruption{});
  if (end.crashed) return say("it crashed in {}", end.call);
  if (!quoted_error.empty()) return "it said " + quoted_error;
  if (attempt.failure.failed()) return say("{} failed with {}", attempt.failure.call, attempt.failure.text());
  return say("{} did not finish in time", end.call.empty() ? "the transfer" : end.call);
}

RunResult SeenRun::not_started() const {
  if (!facts.node.library(library.soname).known()) {
    const std::string named = facts.policy.file_of(library.name);
    if (!named.empty()) return {.obstacle = say("there is no file {}", named)};
    return {.obstacle = say("{} was not found; name it with --{}-library", library.soname, library.name)};
  }
  const auto fault = cuda_fault(facts, gpu);
  if (fault) return {.obstacle = fault == Code::gpu_busy ? "the GPU is busy" : "CUDA cannot use the GPU"};
  return {.obstacle = "the GPU could not be probed in time"};
}

RunResult SeenRun::with_answer(const GdrUse& use, const std::vector<Finding>& findings) const {
  RunResult result{.use = use, .run = summary, .findings = findings};
  result.run.gpu = gpu.pci;
  result.run.uses_gdr = use.uses_gdr;
  return result;
}

RunResult SeenRun::wrong_bytes() const {
  Finding finding = run_finding(*this, Code::data_corrupt, Status::fail,
                                say("{} reported success, and delivered wrong bytes.", library.title));
  finding.evidence.push_back({"wrong bytes", std::to_string(attempt.wrong_bytes)});
  return with_answer({UsesGdr::no, say("{} delivered wrong bytes", library.title), {Code::data_corrupt}}, {finding});
}

RunResult SeenRun::without_gdr(UsesGdr uses_gdr, const std::string& deed, const Strings& steps) const {
  if (facts.plan.usable.empty()) return with_answer({uses_gdr, deed + ", since there is no usable RDMA NIC"});
  GdrUse use{.uses_gdr = uses_gdr, .reason = deed, .way_round = steps};
  if (predicted.lacks_gdr()) {
    use = predicted;
    use.uses_gdr = uses_gdr;
    use.reason = say("{}; {}", deed, predicted.reason);
  }
  if (!use.causes.empty()) return with_answer(use);
  use.causes = {Code::job_without_gdr};
  Finding unexplained = run_finding(*this, Code::job_without_gdr, Status::warn, use.reason + ".");
  unexplained.scope = Scope::process;
  unexplained.fix.steps = use.way_round.empty() ? steps : use.way_round;
  return with_answer(use, {unexplained});
}

RunResult SeenRun::unfinished(const std::string& choice) const {
  const std::string reason = say("{} chose {}, and then {}", library.title, choice, what_stopped_it());
  if (!predicted.lacks_gdr())
    return with_answer({UsesGdr::unknown, reason + "; two ranks on one port may fail where two hosts would not"});
  GdrUse use = predicted;
  use.reason = say("{}; {}", reason, predicted.reason);
  return with_answer(use);
}

bool was_to_be_run(const Facts& facts, std::string_view library) {
  return facts.live() && has(facts.policy.proved, library) && !facts.plan.gpus.empty();
}

Consumer measure(const Facts& facts, std::string_view name, const std::vector<GdrUse>& predictions,
                 RunResult (*judge)(SeenRun)) {
  const Library& library = *find_library(name);
  std::vector<GdrUse> parts = predictions;
  std::vector<LibraryRun> runs;
  std::vector<Finding> findings;
  Strings obstacles;
  for (std::size_t i = 0; i < parts.size(); ++i) {
    const RunResult result = judge({facts, library, *facts.plan.gpus.at(i), predictions[i]});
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
    consumer.reason = say("{} moved the memory of {} with GDR", library.title, counted(runs.size(), "GPU"));
  if (!obstacles.empty()) {
    const std::string where = runs.empty() ? "" : say(" on {} of {}", obstacles.size(), counted(parts.size(), "GPU"));
    consumer.why_not_run = say("{} could not be run{}: {}", library.title, where, obstacles[0]);
    if (has(obstacles, consumer.reason)) consumer.reason = consumer.why_not_run;
  }
  consumer.basis = runs.empty() ? Basis::predicted : Basis::measured;
  consumer.runs = std::move(runs);
  consumer.run_findings = std::move(findings);
  return consumer;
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
