#include "checks/advice.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

// An old driver, or a full or broken GPU, says nothing about this kind of memory.
bool vmm_was_judged(const Facts& facts, const Gpu& gpu) {
  const auto& allocation = facts.trials.gpu(gpu.pci).vmm_allocation;
  return allocation && allocation->code != CallResult::missing && allocation->code != cuda_result::out_of_memory &&
         cuda_fault(facts, gpu) != Code::gpu_error;
}

Finding vmm_refused(const Pair& pair, const Evidence& failure) {
  return {.code = Code::vmm_registration_failed,
          .status = Status::warn,
          .subjects = {pair.gpu->pci, pair.nic->name},
          .message =
              "Plain GPU memory works with the NIC, and memory from cuMemCreate does not. NCCL's buffers and "
              "PyTorch's expandable segments are of that kind.",
          .evidence = {failure}};
}

void check_proof_vmm(const Facts& facts, CheckResult& out) {
  out.skipped = unproven(facts, "no cuMemCreate memory was registered");
  for (const Gpu* gpu : facts.plan.gpus) {
    if (!vmm_was_judged(facts, *gpu)) continue;
    for (const PairState& pair : facts.pairs_of(*gpu)) {
      for (const Route route : all_routes) {
        if (facts.trial(pair).vmm[route].registered) out.skipped.clear();
        if (const auto failure = vmm_failure(facts, pair, route)) out.add(vmm_refused(pair, *failure));
      }
    }
  }
}

}  // namespace

extern const Check proof_vmm{
    .id = "proof.vmm",
    .area = "transfer",
    .title = "Memory from cuMemCreate works too",
    .needs = {"gpu.support"},
    .codes = {Code::vmm_registration_failed},
    .run = check_proof_vmm,
};

}  // namespace gdr::checks

namespace gdr {

std::optional<Evidence> vmm_failure(const Facts& facts, const Pair& pair, Route route) {
  const PairTrial& trial = facts.trial(pair);
  if (!checks::vmm_was_judged(facts, *pair.gpu) || !trial.routes[route].registered) return std::nullopt;
  const CallResult& allocation = *facts.trials.gpu(pair.gpu->pci).vmm_allocation;
  if (allocation.failed()) return checks::call_evidence(allocation);
  const Attempt& attempt = trial.vmm[route];
  if (!attempt.failed() || attempt.wrong_bytes > 0) return std::nullopt;
  return Evidence{attempt.result.failed() ? attempt.result.call : "transfer", attempt.text()};
}

}  // namespace gdr
