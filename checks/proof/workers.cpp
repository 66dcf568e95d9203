#include "base/limits.hpp"
#include "base/phrases.hpp"
#include "checks/advice.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

Finding own_failure_finding() {
  return {.code = Code::not_observed,
          .status = Status::unknown,
          .scope = Scope::process,
          .message =
              "gdr-doctor itself failed, or was stopped from outside, so a part of the check was not done. That "
              "says nothing against the node or its drivers.",
          .fix = {.steps = {"# See whether processes, open files or memory ran short, and run it again:", "ulimit -a",
                            "free -h",
                            "# If it happens again, send the output of 'gdr-doctor capture' with a bug report."}},
          .headline = "gdr-doctor itself could not finish"};
}

Finding interruption_finding(const Interruption& interruption) {
  switch (interruption.reason) {
    case Interruption::Reason::timeout:
      return {.code = Code::probe_timeout,
              .status = Status::unknown,
              .message = say("{} did not return in time.", interruption.call)};
    case Interruption::Reason::crash:
      return {.code = Code::probe_crashed,
              .status = Status::unknown,
              .message = say("The test process crashed in {}.", interruption.call)};
    case Interruption::Reason::in_progress:
      return {.code = Code::probe_in_progress,
              .status = Status::unknown,
              .message = "Another run of gdr-doctor is testing the GPU, so this one left it alone."};
    case Interruption::Reason::stuck:
      return {.code = Code::probe_stuck,
              .status = Status::fail,
              .message = "A test process that an earlier run killed over a minute ago is still inside the driver."};
    case Interruption::Reason::own_failure: break;
  }
  return own_failure_finding();
}

Finding oversized_file_finding(const std::string& path) {
  return {.code = Code::not_observed,
          .status = Status::unknown,
          .subjects = {path},
          .message = say("A file or folder is past the limit of {} ({} for kallsyms) or {} entries, and was not read.",
                         size_text(limits::tree_file), size_text(limits::kallsyms), limits::directory_entries),
          .evidence = {{path, "too large"}},
          .secondary = true};
}

void check_proof_workers(const Facts& facts, CheckResult& out) {
  const Strings gpus = pci_addresses(facts.plan.gpus);
  for (const Interruption& interruption : facts.trials.interruptions) {
    if (!interruption.gpu.empty() && !has(gpus, interruption.gpu)) continue;
    Finding finding = interruption_finding(interruption);
    finding.subjects = words(interruption.gpu + " " + interruption.nic);
    const bool is_ours = interruption.reason == Interruption::Reason::own_failure;
    finding.evidence = {{is_ours ? "gdr-doctor, at " + interruption.call : interruption.call, interruption.detail}};
    finding.fix.reboot = finding.code == Code::probe_stuck;
    finding.secondary = !interruption.decides_verdict;
    out.add(finding);
  }
  for (const std::string& path : facts.trials.oversized_files) out.add(oversized_file_finding(path));
}

}  // namespace

extern const Check proof_workers{
    .id = "proof.workers",
    .area = "transfer",
    .title = "Every call and read returned",
    .codes = {Code::probe_timeout, Code::probe_crashed, Code::probe_in_progress, Code::probe_stuck, Code::not_observed},
    .run = check_proof_workers,
    .tries_host_memory = true,
};

}  // namespace gdr::checks
