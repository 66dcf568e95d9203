#include "checks/advice.hpp"
#include "checks/gpu/order.hpp"

namespace gdr::checks {
namespace {

void check_gpu_health(const Facts& facts, CheckResult& out) {
  for (const Gpu* gpu : facts.plan.gpus) {
    if (cuda_fault(facts, *gpu) != Code::gpu_error) continue;
    const GpuTrial& trial = facts.trials.gpu(gpu->pci);
    Finding finding{.code = Code::gpu_error, .status = Status::fail, .subjects = {gpu->pci}, .fix = {.reboot = true}};
    const bool gone = gpu->off_the_bus || trial.state.lost;
    finding.message =
        gone ? "A GPU has fallen off the bus." : say("A GPU has failed, with {}.", trial.cuda.failure.text());
    if (gpu->off_the_bus) finding.evidence.push_back({"PCI config space of " + gpu->pci, "reads as all ones"});
    if (trial.state.lost) finding.evidence.push_back({"NVML", "GPU is lost"});
    if (trial.cuda.failure.failed()) finding.evidence.push_back(call_evidence(trial.cuda.failure));
    out.add(finding);
  }
}

}  // namespace

const Check gpu_health{
    .id = "gpu.health",
    .area = "gpus",
    .title = "No GPU reports a fatal error",
    .needs = {"gpu.scope"},
    .codes = {Code::gpu_error},
    .run = check_gpu_health,
};

}  // namespace gdr::checks
