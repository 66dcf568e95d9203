#include "checks/advice.hpp"
#include "checks/gpu/order.hpp"
#include "gdr/base/phrases.hpp"

namespace gdr::checks {
namespace {

void check_gpu_idle(const Facts& facts, CheckResult& out) {
  if (!facts.live()) out.skipped = "no driver was called";
  for (const Gpu* gpu : facts.plan.gpus) {
    if (cuda_fault(facts, *gpu) != Code::gpu_busy) continue;
    const GpuTrial& trial = facts.trials.gpu(gpu->pci);
    Finding finding{.code = Code::gpu_busy, .status = Status::unknown, .subjects = {gpu->pci}};
    if (trial.cuda.failure.failed()) {
      finding.message = "The GPU has no context or memory to give, which says nothing about GPUDirect RDMA.";
      finding.evidence = {call_evidence(trial.cuda.failure)};
      finding.fix.steps = {"nvidia-smi", "# Run again when the GPU is free."};
    } else {
      finding.message = "A job is running on the GPU, so it was left alone.";
      finding.evidence = {{"NVML, " + gpu->pci,
                           counted(static_cast<std::size_t>(trial.state.processes.value_or(0)), "compute process")}};
    }
    out.add(finding);
  }
}

}  // namespace

const Check gpu_idle{
    .id = "gpu.idle",
    .area = "cuda",
    .title = "The GPUs are free to be probed",
    .needs = {"driver.loaded", "gpu.scope"},
    .codes = {Code::gpu_busy},
    .run = check_gpu_idle,
};

}  // namespace gdr::checks
