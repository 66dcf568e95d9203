#include "base/phrases.hpp"
#include "checks/advice.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

// In a container, NVML lists no process from outside it.
std::string signs_of_a_job(const GpuState& state) {
  if (state.processes > 0) return counted(static_cast<std::size_t>(*state.processes), "compute process");
  return size_text(state.memory_used.value_or(0)) + " of its memory in use";
}

Finding gpu_not_free(const Gpu& gpu, const GpuTrial& trial) {
  const CallResult& failure = trial.cuda.failure;
  Finding finding{.code = Code::gpu_busy, .status = Status::unknown, .subjects = {gpu.pci}};
  if (!failure.failed()) {
    finding.message = "A job is running on the GPU, so it was left alone.";
    finding.evidence = {{"NVML, " + gpu_label(gpu), signs_of_a_job(trial.state)}};
    return finding;
  }
  finding.evidence = {call_evidence(failure)};
  if (failure.is_mps_error()) {
    finding.scope = Scope::process;
    finding.message = "CUDA's Multi-Process Service (MPS) refused this process. That says nothing against the node.";
    finding.headline = "MPS refused this process";
    finding.fix.steps = {"pgrep -a nvidia-cuda-mps", "# Run again when the job that started MPS has ended."};
  } else {
    finding.message = "The GPU is full or reserved by another process, which says nothing about GPUDirect RDMA.";
    finding.fix.steps = {"nvidia-smi", "# Run again when the GPU is free."};
  }
  return finding;
}

void check_gpu_idle(const Facts& facts, CheckResult& out) {
  std::size_t unanswered = 0;
  std::size_t probed_beside_a_job = 0;
  for (const Gpu* gpu : facts.plan.gpus) {
    const GpuTrial& trial = facts.trials.gpu(gpu->pci);
    if (cuda_fault(facts, *gpu) == Code::gpu_busy) out.add(gpu_not_free(*gpu, trial));
    if (!trial.state.processes && !trial.state.memory_used) ++unanswered;
    if (is_busy(facts.node, *gpu, trial.state)) ++probed_beside_a_job;
  }
  if (!facts.live()) {
    out.skipped = files_only;
  } else if (unanswered > 0) {
    out.skipped = say("NVML did not say whether a job runs on {}", counted(unanswered, "GPU"));
  } else if (probed_beside_a_job > 0) {
    out.skipped = say("a job runs on {}, and --allow-busy was given", counted(probed_beside_a_job, "GPU"));
  }
}

}  // namespace

extern const Check gpu_idle{
    .id = "gpu.idle",
    .area = "cuda",
    .title = "No job is running on the GPUs",
    .needs = {"driver.loaded", "gpu.scope"},
    .codes = {Code::gpu_busy},
    .run = check_gpu_idle,
};

}  // namespace gdr::checks
