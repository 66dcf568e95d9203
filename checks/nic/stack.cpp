// RDMA modules of two builds, loaded side by side or loaded and on disk.
#include "checks/advice.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

// After the reboot the modules on disk run, so they must be the ones that the site wants.
Finding mixed_stack(const Node& node) {
  Strings steps = rebuild_initramfs(node);
  steps.emplace_back("# Before you reboot, see that this names the RDMA stack that the node should run:");
  steps.emplace_back("modinfo -n ib_core ib_uverbs");
  return {.code = Code::rdma_stack_mixed,
          .status = Status::warn,
          .confidence = Confidence::suspected,
          .fix = {.steps = steps, .reboot = true}};
}

Finding loaded_from_two_sources(const Node& node) {
  const RdmaStack& stack = node.stack;
  Finding finding = mixed_stack(node);
  finding.subjects = stack.in_tree;
  finding.message = say("RDMA modules from two sources are loaded: {} from OFED or a vendor, and the kernel's own {}.",
                        join(stack.out_of_tree, ", "), join(stack.in_tree, ", "));
  finding.evidence = {{"/sys/module/*/taint", "O only on " + join(stack.out_of_tree, ", ")}};
  return finding;
}

void report_other_build_on_disk(const Node& node, CheckResult& out) {
  Finding finding = mixed_stack(node);
  finding.message =
      "Loaded RDMA modules are of another build than those on disk, as after an update or with a stale initramfs.";
  for (const std::string& name : node.stack.out_of_tree.empty() ? node.stack.in_tree : node.stack.out_of_tree) {
    const Module& module = node.module(name);
    const ModuleFile file = module.file.value_or({});
    if (module.srcversion.empty() || file.srcversion.empty() || module.srcversion == file.srcversion) continue;
    finding.subjects.push_back(name);
    finding.evidence.push_back({file.path, say("srcversion {}, loaded {}", file.srcversion, module.srcversion)});
  }
  if (!finding.subjects.empty()) out.add(finding);
}

void check_nic_stack(const Facts& facts, CheckResult& out) {
  const RdmaStack& stack = facts.node.stack;
  if (!stack.ofed) out.skipped = "the loaded modules were not seen";
  if (stack.ofed) out.summary = *stack.ofed ? trim("OFED " + stack.ofed_version) : "the kernel's own drivers";
  if (!stack.out_of_tree.empty() && !stack.in_tree.empty()) {
    out.add(loaded_from_two_sources(facts.node));
  } else {
    report_other_build_on_disk(facts.node, out);
  }
}

}  // namespace

extern const Check nic_stack{
    .id = "nic.stack",
    .area = "nics",
    .title = "The RDMA modules are of one build",
    .needs = {"nic.driver"},
    .codes = {Code::rdma_stack_mixed},
    .run = check_nic_stack,
};

}  // namespace gdr::checks
