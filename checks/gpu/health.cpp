#include "checks/advice.hpp"
#include "checks/gpu/gpu_recovery.hpp"
#include "gdr/check.hpp"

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

Fix reset_of(const Gpu& gpu) {
  return {.steps = {"# Drain the node. Then reboot it, or reset the GPU and note that in the kernel log.",
                    "# A reset needs an idle GPU, and on some boards also resets those linked to it:",
                    held_back(say("sudo nvidia-smi --gpu-reset -i {0} && echo '{1}{0}' | sudo tee /dev/kmsg", gpu.pci,
                                  reset_note)),
                    "# Replace the GPU if the error returns."}};
}

// The GPU may still move bytes. NVIDIA asks for the remedy all the same.
Finding gpu_awaits_remedy(const Gpu& gpu, const std::vector<UnmetRequest>& requests) {
  const auto asks_for_reboot = [](const UnmetRequest& request) { return request.meaning.remedy == Remedy::reboot; };
  const bool reboot = std::ranges::any_of(requests, asks_for_reboot);
  const std::string_view remedy = reboot ? "reboot" : "reset";
  const auto cause = std::ranges::find(requests, false, &UnmetRequest::is_summary);
  const UnmetRequest& told = cause == requests.end() ? requests.front() : *cause;
  return {.code = Code::gpu_error,
          .status = Status::fail,
          .subjects = {gpu.pci},
          .message = say("The driver logged an Xid that calls for a {}, and the kernel log shows none since. {}",
                         remedy, told.meaning.hint),
          .evidence = collect(requests, [](const UnmetRequest& request) { return quote_of(request.line); }),
          .fix = reboot ? Fix{.reboot = true} : reset_of(gpu),
          .headline = say("an Xid calls for a {}", remedy)};
}

// It needs no kernel log, which only root may read, and which may have lost the Xid.
Finding driver_asks_for_remedy(const Gpu& gpu, int action) {
  const bool reboot = action == recovery::reboot;
  const std::string_view remedy = reboot ? "reboot" : "reset";
  return {.code = Code::gpu_error,
          .status = Status::fail,
          .subjects = {gpu.pci},
          .message = say("The driver says that the GPU needs a {}.", remedy),
          .evidence = {{"NVML's recovery action", std::string(remedy)}},
          .fix = reboot ? Fix{.reboot = true} : reset_of(gpu),
          .headline = say("the driver asks for a {}", remedy)};
}

// The driver logs no reset, but it knows whether it still waits for one.
std::vector<UnmetRequest> standing_requests(const Facts& facts, const Gpu& gpu) {
  const bool needs_nothing = facts.trials.gpu(gpu.pci).state.recovery_action == recovery::none;
  return filter(unmet_requests(facts.node.kernel_log, gpu.pci), [&](const UnmetRequest& request) {
    return !needs_nothing || request.meaning.remedy == Remedy::reboot;
  });
}

void check_gpu_health(const Facts& facts, CheckResult& out) {
  // When one GPU needs a reboot, the driver says so of all. The one at fault comes first, to be the root cause.
  std::vector<Finding> without_own_fault;
  for (const Gpu* gpu : facts.plan.gpus) {
    const std::vector<UnmetRequest> requests = standing_requests(facts, *gpu);
    const int action = facts.trials.gpu(gpu->pci).state.recovery_action.value_or(recovery::none);
    if (cuda_fault(facts, *gpu) == Code::gpu_error) {
      out.add(gpu_has_failed(facts, *gpu));
    } else if (!std::ranges::all_of(requests, &UnmetRequest::is_summary)) {
      out.add(gpu_awaits_remedy(*gpu, requests));
    } else if (!requests.empty()) {
      without_own_fault.push_back(gpu_awaits_remedy(*gpu, requests));
    } else if (has(std::array{recovery::reset, recovery::reboot, recovery::drain_and_reset}, action)) {
      without_own_fault.push_back(driver_asks_for_remedy(*gpu, action));
    }
  }
  for (const Finding& finding : without_own_fault) out.add(finding);
}

}  // namespace

extern const Check gpu_health{
    .id = "gpu.health",
    .area = "gpus",
    .title = "No GPU reports a fatal error",
    .needs = {"gpu.scope"},
    .codes = {Code::gpu_error},
    .run = check_gpu_health,
};

}  // namespace gdr::checks
