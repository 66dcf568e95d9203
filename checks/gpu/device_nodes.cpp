// GPUs of a host whose node in /dev is missing or closed, beside others that can be opened.
#include <cerrno>

#include "checks/advice.hpp"
#include "checks/gpu/gpu_traits.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

Finding gpu_node_missing(const Facts& facts, const Gpu& gpu) {
  const bool cuda_started = facts.trials.gpu(gpu.pci).cuda.context;
  const bool cuda_may_make_it = !facts.live() && facts.node.driver.makes_missing_nodes;
  return {.code = Code::gpu_hidden,
          .status = cuda_started || cuda_may_make_it ? Status::warn : Status::fail,
          .subjects = {gpu.pci},
          .message =
              "The driver holds the GPU, and its device node is missing. Jobs may not see it, and then number "
              "the other GPUs differently.",
          .evidence = {{gpu.node.path, gpu.node.describe()}},
          .fix = {{"# Run by root, this makes the missing nodes:", "sudo nvidia-smi -L"}},
          .headline = say("{} is missing", gpu.node.path)};
}

Finding gpu_node_denied(const Gpu& gpu, Status status) {
  return {.code = Code::gpu_hidden,
          .status = status,
          .scope = Scope::process,
          .subjects = {gpu.pci},
          .message = "This user may not open the GPU's device node, so the GPU was not tested.",
          .evidence = {{gpu.node.path, gpu.node.describe()}},
          .fix = {{"ls -l /dev/nvidia*",
                   "# Unless the GPU is kept for another user, give its node the mode and group of the others."}},
          .headline = say("{} is closed to this user", gpu.node.path)};
}

void check_gpu_device_nodes(const Facts& facts, CheckResult& out) {
  if (!has_some_gpu_node(facts.node)) {
    out.skipped = "no GPU's device node was seen";
    return;
  }
  for (const Gpu* gpu : facts.plan.gpus) {
    if (gpu->node.status.absent()) out.add(gpu_node_missing(facts, *gpu));
    if (gpu->node.refusal == EACCES) out.add(gpu_node_denied(*gpu, Status::fail));
  }
  for (const Gpu* gpu : facts.plan.denied_gpus) out.add(gpu_node_denied(*gpu, Status::warn));
}

}  // namespace

extern const Check gpu_device_nodes{
    .id = "gpu.access",
    .area = "gpus",
    .title = "Each GPU has a device node that the user can open",
    .needs = {"gpu.scope"},
    .codes = {Code::gpu_hidden},
    .run = check_gpu_device_nodes,
};

}  // namespace gdr::checks
