#include "checks/advice.hpp"
#include "checks/gpu/order.hpp"

namespace gdr::checks {
namespace {

Finding gpu_has_failed(const Facts& facts, const Gpu& gpu) {
  const GpuTrial& trial = facts.trials.gpu(gpu.pci);
  const CallResult failure = trial.fatal_error.value_or(trial.cuda.failure);
  Finding finding{.code = Code::gpu_error, .status = Status::fail, .subjects = {gpu.pci}, .fix = {.reboot = true}};
  if (gpu.off_the_bus || trial.state.lost) {
    finding.message = "A GPU has fallen off the PCI bus.";
    finding.headline = "a GPU has fallen off the bus";
  } else {
    finding.message = say("A GPU has failed, with {}.", failure.text());
  }
  if (gpu.off_the_bus) finding.evidence.push_back({"PCI config space of " + gpu.pci, "reads as all ones"});
  if (trial.state.lost) finding.evidence.push_back({"NVML", "GPU is lost"});
  if (failure.failed()) finding.evidence.push_back(call_evidence(failure));
  return finding;
}

void check_gpu_health(const Facts& facts, CheckResult& out) {
  for (const Gpu* gpu : facts.plan.gpus) {
    if (cuda_fault(facts, *gpu) == Code::gpu_error) out.add(gpu_has_failed(facts, *gpu));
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
