#include "checks/advice.hpp"
#include "checks/proof/order.hpp"

namespace gdr::checks {
namespace {

// An old driver, or a full or broken GPU, says nothing about this kind of memory.
bool vmm_was_judged(const Facts& facts, const Gpu& gpu) {
  const auto& allocation = facts.trials.gpu(gpu.pci).vmm_allocation;
  return allocation && allocation->code != CallResult::missing && allocation->code != cuda_result::out_of_memory &&
         cuda_fault(facts, gpu) != Code::gpu_error;
}

// Wrong bytes are another check's finding.
std::optional<Evidence> vmm_failure(const CallResult& allocation, const Attempt& attempt) {
  if (allocation.failed()) return call_evidence(allocation);
  if (!attempt.failed() || attempt.wrong_bytes > 0) return std::nullopt;
  return Evidence{attempt.result.failed() ? attempt.result.call : "transfer", attempt.text()};
}

Finding vmm_refused(const Pair& pair, const Evidence& failure) {
  return {.code = Code::vmm_registration_failed,
          .status = Status::warn,
          .subjects = {pair.gpu->pci, pair.nic->name},
          .message =
              "Plain GPU memory works with the NIC, and memory from cuMemCreate does not. PyTorch's expandable "
              "segments are "
              "of that kind.",
          .evidence = {failure}};
}

void check_proof_vmm(const Facts& facts, CheckResult& out) {
  out.skipped = unproven(facts, "no cuMemCreate memory was registered");
  for (const Gpu* gpu : facts.plan.gpus) {
    if (!vmm_was_judged(facts, *gpu)) continue;
    const CallResult& allocation = *facts.trials.gpu(gpu->pci).vmm_allocation;
    for (const PairState& pair : facts.pairs_of(*gpu)) {
      const PairTrial& trial = facts.trial(pair);
      for (const Route route : all_routes) {
        if (trial.vmm[route].registered) out.skipped.clear();
        const auto failure = vmm_failure(allocation, trial.vmm[route]);
        if (trial.routes[route].registered && failure) out.add(vmm_refused(pair, *failure));
      }
    }
  }
}

}  // namespace

const Check proof_vmm{
    .id = "proof.vmm",
    .area = "transfer",
    .title = "Memory from cuMemCreate works too",
    .needs = {"gpu.support"},
    .codes = {Code::vmm_registration_failed},
    .run = check_proof_vmm,
};

}  // namespace gdr::checks
