#include "checks/advice.hpp"
#include "checks/nic/order.hpp"

namespace gdr::checks {
namespace {

void check_nic_stack(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  const RdmaStack& stack = node.stack;
  if (stack.ofed) out.summary = *stack.ofed ? trim("OFED " + stack.ofed_version) : "inbox drivers";
  Finding finding{.code = Code::rdma_stack_mixed,
                  .status = Status::warn,
                  .confidence = Confidence::suspected,
                  .fix = {rebuild_initramfs(node), true}};
  if (!stack.out_of_tree.empty() && !stack.in_tree.empty()) {
    finding.subjects = stack.in_tree;
    finding.message = say("Out-of-tree {} runs beside the kernel's own {}.", join(stack.out_of_tree, ", "),
                          join(stack.in_tree, ", "));
    finding.evidence = {{"/sys/module/*/taint", "O only on " + join(stack.out_of_tree, ", ")}};
    return out.add(finding);
  }
  finding.message =
      "Loaded RDMA modules are of another build than those on disk, as after an update or with a stale initramfs.";
  for (const std::string& name : stack.out_of_tree.empty() ? stack.in_tree : stack.out_of_tree) {
    const Module& module = node.module(name);
    const ModuleFile file = module.file.value_or({});
    if (module.srcversion.empty() || file.srcversion.empty() || module.srcversion == file.srcversion) continue;
    finding.subjects.push_back(name);
    finding.evidence.push_back({file.path, say("srcversion {}, loaded {}", file.srcversion, module.srcversion)});
  }
  if (!finding.subjects.empty()) out.add(finding);
}

}  // namespace

const Check nic_stack{
    .id = "nic.stack",
    .area = "nics",
    .title = "The RDMA modules are of one build",
    .needs = {"nic.driver"},
    .codes = {Code::rdma_stack_mixed},
    .run = check_nic_stack,
};

}  // namespace gdr::checks
