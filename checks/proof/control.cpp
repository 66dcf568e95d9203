#include "checks/advice.hpp"
#include "checks/proof/order.hpp"
#include "gdr/base/phrases.hpp"

namespace gdr::checks {
namespace {

void check_proof_control(const Facts& facts, CheckResult& out) {
  std::size_t passed = 0;
  for (const Nic* nic : facts.plan.openable) {
    const auto trials = facts.trials.of_nic(nic->name);
    const auto works = [](const PairTrial* trial) { return trial->host.outcome == Outcome::works; };
    passed += std::ranges::any_of(trials, works) ? 1U : 0U;
    for (const PairTrial* trial : trials) {
      const Attempt& host = trial->host;
      if (control_fault(facts, host) != Code::host_loopback_failed) continue;
      const std::string call = host.result.failed() ? host.result.call : "RDMA write";
      out.add(
          {.code = Code::host_loopback_failed,
           .status = Status::unknown,
           .subjects = {nic->name},
           .message = say(
               "Loopback fails on host memory too, at {}. That is no fault of the GPU, and leaves GDR unproven.", call),
           .evidence = {{call + " on host memory", host.text()}},
           .secondary = true});
    }
  }
  if (passed > 0) out.summary = "host memory on " + counted(passed, "NIC");
  if (passed == 0) out.skipped = unproven(facts, "no host memory was moved");
}

}  // namespace

const Check proof_control{
    .id = "proof.control",
    .area = "transfer",
    .title = "Host memory moves through each NIC",
    .needs = {"nic.library"},
    .codes = {Code::host_loopback_failed},
    .run = check_proof_control,
};

}  // namespace gdr::checks
