// The GPUs that this process was given, and their nodes in /dev.
#include <cerrno>

#include "base/phrases.hpp"
#include "checks/advice.hpp"
#include "checks/gpu/gpu_traits.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

Finding all_gpus_hidden(const Facts& facts) {
  const Node& node = facts.node;
  Finding finding{.code = Code::gpu_hidden,
                  .status = Status::fail,
                  .scope = Scope::process,
                  .subjects = collect(node.gpus, [](const Gpu& gpu) { return gpu.pci; })};
  if (!facts.plan.indexed_gpus.empty()) {
    const std::string value = node.settings.variable("CUDA_VISIBLE_DEVICES").value_or("");
    finding.message = "The node has GPUs, and CUDA_VISIBLE_DEVICES names none of them.";
    finding.evidence = {{"CUDA_VISIBLE_DEVICES", say("\"{}\"", value)}};
    finding.fix.steps = {
        "# In a job, ask the scheduler for GPUs: those that it hides belong to other jobs. Outside one:",
        held_back("unset CUDA_VISIBLE_DEVICES")};
    return finding;
  }
  const DeviceNode& first = node.gpus.front().node;
  const DeviceNode& closed = node.driver.control.closed() || first.path.empty() ? node.driver.control : first;
  finding.message = "The node has GPUs, and this process may open none of them.";
  finding.evidence = {{closed.path, closed.describe()}};
  if (closed.refusal == EACCES) {
    finding.fix.steps = {"ls -l /dev/nvidia*",
                         "# Add the user to the group of these nodes, or load nvidia with NVreg_DeviceFileMode=0666."};
  }
  return finding;
}

Finding named_gpus_missing(const Facts& facts) {
  const Plan& plan = facts.plan;
  // An index or a UUID cannot be checked against a list that was not seen whole.
  const auto lacks_uuid = [](const Gpu* gpu) { return gpu->uuid.empty(); };
  const auto is_uuid = [](const std::string& word) { return lower(word).starts_with("gpu-"); };
  const bool uuids_unseen =
      std::ranges::any_of(plan.indexed_gpus, lacks_uuid) && std::ranges::all_of(plan.missing_gpus, is_uuid);
  const bool sure = facts.node.bus_identified.is(true) && !uuids_unseen;
  return {.code = sure ? Code::device_missing : Code::not_observed,
          .status = sure ? Status::fail : Status::unknown,
          .scope = Scope::process,
          .subjects = plan.missing_gpus,
          .message = say("--gpu names {}, which is not among the {} that this process sees.",
                         some_of(plan.missing_gpus), counted(plan.indexed_gpus.size(), "GPU")),
          .evidence = {{"GPUs, from index 0", join(pci_addresses(plan.indexed_gpus), " ")}},
          .headline = say("GPU {} is not among the {} seen", some_of(plan.missing_gpus, 1), plan.indexed_gpus.size())};
}

Finding instances_not_placed(const Plan& plan) {
  return {.code = Code::not_observed,
          .status = Status::unknown,
          .scope = Scope::process,
          .subjects = plan.unplaced_instances,
          .message = "The GPU of a MIG instance could not be found; that takes NVML and a live run.",
          .fix = {.steps = {"nvidia-smi -L", "# Give --gpu the instance's own GPU instead."}},
          .headline = "the GPU of a MIG instance was not found"};
}

void check_gpu_scope(const Facts& facts, CheckResult& out) {
  const Plan& plan = facts.plan;
  out.nothing_left = plan.gpus.empty();
  if (plan.gpus.size() < facts.node.gpus.size()) out.summary = say("{} of them checked", plan.gpus.size());
  if (!plan.missing_gpus.empty()) out.add(named_gpus_missing(facts));
  if (!plan.unplaced_instances.empty()) out.add(instances_not_placed(plan));
  if (plan.gpus.empty() && out.findings.empty()) out.add(all_gpus_hidden(facts));
}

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

extern const Check gpu_scope{
    .id = "gpu.scope",
    .area = "gpus",
    .title = "This process has the GPUs in question",
    .needs = {"gpu.present"},
    .codes = {Code::device_missing, Code::gpu_hidden, Code::not_observed},
    .run = check_gpu_scope,
};

extern const Check gpu_device_nodes{
    .id = "gpu.access",
    .area = "gpus",
    .title = "Each GPU has a device node that the user can open",
    .needs = {"gpu.scope"},
    .codes = {Code::gpu_hidden},
    .run = check_gpu_device_nodes,
};

}  // namespace gdr::checks
