#include "checks/advice.hpp"
#include "checks/proof/order.hpp"

namespace gdr::checks {
namespace {

void check_proof_vmm(const Facts& facts, CheckResult& out) {
  out.skipped = unproven(facts, "no cuMemCreate memory was registered");
  for (const Gpu* gpu : facts.plan.gpus) {
    const auto& allocation = facts.trials.gpu(gpu->pci).vmm_allocation;
    // An old driver, or a full GPU, says nothing about this kind of memory.
    if (!allocation || allocation->code == CallResult::missing || allocation->code == cuda_result::out_of_memory)
      continue;
    for (const PairState& pair : facts.pairs_of(*gpu)) {
      const PairTrial& trial = facts.trial(pair);
      for (const Route route : both_routes) {
        if (trial.vmm[route].registered) out.skipped.clear();
        if (!trial.routes[route].registered || !(allocation->failed() || trial.vmm[route].failed())) continue;
        const CallResult& failure = allocation->failed() ? *allocation : trial.vmm[route].result;
        out.add({.code = Code::vmm_registration_failed,
                 .status = Status::warn,
                 .subjects = {gpu->pci, pair.nic->name},
                 .message = "Plain GPU memory registers, and memory from cuMemCreate does not. PyTorch's expandable "
                            "segments are of that kind.",
                 .evidence = {call_evidence(failure)}});
      }
    }
  }
}

}  // namespace

const Check proof_vmm{
    .id = "proof.vmm",
    .area = "transfer",
    .title = "Memory from cuMemCreate registers",
    .needs = {"gpu.support"},
    .codes = {Code::vmm_registration_failed},
    .run = check_proof_vmm,
};

}  // namespace gdr::checks
