#include <cerrno>

#include "checks/advice.hpp"
#include "checks/gpu/order.hpp"
#include "gdr/base/phrases.hpp"

namespace gdr::checks {
namespace {

Finding hidden(const Facts& facts) {
  const Node& node = facts.node;
  Finding finding{.code = Code::gpu_hidden, .status = Status::fail, .scope = Scope::process};
  finding.subjects = collect(node.gpus, [](const Gpu& gpu) { return gpu.pci; });
  if (!facts.plan.indexed_gpus.empty()) {
    finding.message = "The node has GPUs, and CUDA_VISIBLE_DEVICES names none of them.";
    finding.evidence = {
        {"CUDA_VISIBLE_DEVICES", say("\"{}\"", node.settings.variable("CUDA_VISIBLE_DEVICES").value_or(""))}};
    finding.fix.steps = {"# In a job, ask the scheduler for GPUs. Otherwise:", "unset CUDA_VISIBLE_DEVICES"};
    return finding;
  }
  const DeviceNode& closed =
      node.driver.control.closed() || node.gpus[0].node.path.empty() ? node.driver.control : node.gpus[0].node;
  finding.message = "The node has GPUs, and this process may open none of them.";
  finding.evidence = {{closed.path, closed.describe()}};
  if (closed.refusal == EACCES)
    finding.fix.steps = {"ls -l /dev/nvidia*",
                         "# Add the user to the group of these nodes, or load nvidia with NVreg_DeviceFileMode=0666."};
  return finding;
}

void check_gpu_scope(const Facts& facts, CheckResult& out) {
  const Plan& plan = facts.plan;
  out.nothing_left = plan.gpus.empty();
  if (plan.gpus.size() < facts.node.gpus.size()) out.summary = say("{} in scope", plan.gpus.size());
  if (!plan.missing_gpus.empty()) {
    // An index or a UUID cannot be held against a list that was not seen whole.
    const auto unnamed = [](const Gpu* gpu) { return gpu->uuid.empty(); };
    const auto by_uuid = [](const std::string& word) { return lower(word).starts_with("gpu-"); };
    const bool sure = facts.node.bus_identified.is(true) && !(std::ranges::any_of(plan.indexed_gpus, unnamed) &&
                                                              std::ranges::all_of(plan.missing_gpus, by_uuid));
    out.add({.code = sure ? Code::device_missing : Code::not_observed,
             .status = sure ? Status::fail : Status::unknown,
             .scope = Scope::process,
             .subjects = plan.missing_gpus,
             .message = say("--gpu names {}, which is not among the {} that this process sees.",
                            some_of(plan.missing_gpus), counted(plan.indexed_gpus.size(), "GPU")),
             .evidence = {{"GPUs, from index 0", join(pci_addresses(plan.indexed_gpus), " ")}}});
  }
  if (!plan.unplaced_instances.empty()) {
    out.add({.code = Code::not_observed,
             .status = Status::unknown,
             .scope = Scope::process,
             .subjects = plan.unplaced_instances,
             .message = "The GPU of a MIG instance could not be found; that takes NVML and a live run.",
             .fix = {{"nvidia-smi -L", "# Give --gpu the instance's own GPU instead."}}});
  }
  if (plan.gpus.empty() && out.findings.empty()) out.add(hidden(facts));
}

}  // namespace

const Check gpu_scope{
    .id = "gpu.scope",
    .area = "gpus",
    .title = "This process has the GPUs in question",
    .needs = {"gpu.present"},
    .codes = {Code::device_missing, Code::gpu_hidden, Code::not_observed},
    .run = check_gpu_scope,
};

}  // namespace gdr::checks
