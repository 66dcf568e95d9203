#include "checks/advice.hpp"
#include "checks/proof/order.hpp"
#include "gdr/base/limits.hpp"
#include "gdr/base/phrases.hpp"

namespace gdr::checks {
namespace {

void word(const Interruption& interruption, Finding& finding) {
  const std::string& call = interruption.call;
  switch (interruption.reason) {
    case Interruption::Reason::timeout:
      finding.code = Code::probe_timeout;
      finding.message = say("{} did not return in time.", call);
      break;
    case Interruption::Reason::crash:
      finding.code = Code::probe_crashed;
      finding.message = say("A worker crashed in {}.", call);
      break;
    case Interruption::Reason::own_failure:
      finding.code = Code::not_observed;
      finding.message =
          say("gdr-doctor itself failed or was stopped, at {}. That says nothing against the node.", call);
      break;
    case Interruption::Reason::in_progress:
      finding.code = Code::probe_in_progress;
      finding.message = "Another run holds the GPU's lock, so this one did not probe it.";
      break;
    case Interruption::Reason::stuck:
      finding.code = Code::probe_stuck;
      finding.status = Status::fail;
      finding.message = "A worker that an earlier run killed over a minute ago is still inside the driver.";
      finding.fix.reboot = true;
      break;
  }
}

void check_proof_workers(const Facts& facts, CheckResult& out) {
  const Strings gpus = pci_addresses(facts.plan.gpus);
  for (const Interruption& interruption : facts.trials.interruptions) {
    if (!interruption.gpu.empty() && !has(gpus, interruption.gpu)) continue;
    Finding finding{.status = Status::unknown,
                    .subjects = words(interruption.gpu + " " + interruption.nic),
                    .evidence = {{interruption.call, interruption.detail}},
                    .secondary = !interruption.decides_verdict};
    word(interruption, finding);
    out.add(finding);
  }
  for (const std::string& path : facts.trials.oversized_files) {
    out.add(
        {.code = Code::not_observed,
         .status = Status::unknown,
         .subjects = {path},
         .message = say("A file or folder is past the limit of {} ({} for kallsyms) or {} entries, and was not read.",
                        size_text(limits::tree_file), size_text(limits::kallsyms), limits::directory_entries),
         .evidence = {{path, "too large"}},
         .secondary = true});
  }
}

}  // namespace

const Check proof_workers{
    .id = "proof.workers",
    .area = "transfer",
    .title = "Every call and read returned",
    .codes = {Code::probe_timeout, Code::probe_crashed, Code::probe_in_progress, Code::probe_stuck, Code::not_observed},
    .run = check_proof_workers,
};

}  // namespace gdr::checks
