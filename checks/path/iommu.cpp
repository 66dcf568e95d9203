// The IOMMU: whether it translates for a NIC, whether that matters here, and the fix.
#include <set>

#include "checks/gpu/gpu_traits.hpp"
#include "checks/path/suspicions.hpp"
#include "checks/routes/route.hpp"
#include "gdr/check.hpp"

namespace gdr {

bool iommu_translates(const Node& node, const Nic& nic) {
  const auto coherent = [&](const Gpu& gpu) { return is_coherent(node, gpu); };
  const bool translates = node.function(nic.pci).iommu_type.value_or("").starts_with("DMA");
  return translates && !node.platform.grace && std::ranges::none_of(node.gpus, coherent);
}

namespace checks {
namespace {

Fix iommu_fix(const Node& node) {
  const Platform& platform = node.platform;
  const std::string argument = platform.architecture == "aarch64" ? "iommu.passthrough=1" : "iommu=pt";
  const auto demands_translation = [](const std::string& word) {
    return is_one_of(word, {"iommu=nopt", "iommu.passthrough=0", "iommu.passthrough=off", "amd_iommu=force_isolation"});
  };
  const auto demand = std::ranges::find_if(platform.command_line, demands_translation);
  if (demand != platform.command_line.end()) {
    return {.steps = {say("# The kernel command line asks for translation, with {}.", *demand),
                      say("# If the site can do without that protection, put {} in its place.", argument)},
            .reboot = true};
  }
  if (has(platform.command_line, argument)) {
    return {.steps = {say("# The kernel was started with {} and translates all the same. Memory encryption does that,",
                          argument),
                      "# and so does DMA protection in the firmware. Turn it off there if the site can do without it."},
            .reboot = true};
  }
  return {.steps = add_kernel_argument(node, argument), .reboot = true};
}

Finding with_iommu_group(const Node& node, const Nic& nic, Finding finding) {
  const Answer& type = node.function(nic.pci).iommu_type;
  finding.confidence = Confidence::suspected;
  finding.evidence.push_back({type.source(), *type});
  finding.fix = iommu_fix(node);
  Strings& steps = finding.fix.steps;
  if (finding.status != Status::fail && !std::ranges::all_of(steps, is_comment)) {
    steps = all_held_back(steps);
    steps.insert(steps.begin(),
                 "# Translation keeps devices out of other memory. If the site can do without that protection:");
  }
  return finding;
}

void check_path_iommu(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  const auto mode_unseen = [&](const Nic* nic) {
    const Answer& type = node.function(nic->pci).iommu_type;
    return !nic->pci.empty() && !type.known() && type.gap() == Gap::not_captured;
  };
  if (std::ranges::all_of(facts.plan.nics, mode_unseen)) out.skipped = "the IOMMU's mode was not seen";
  std::set<const Nic*> blamed;
  if (auto closed = closed_by(facts, Code::iommu_translating, Blame::both)) {
    closed->finding.message =
        "GPU memory registers and host memory moves, but the GPU transfer fails. Likely cause: the IOMMU translates "
        "the NIC's addresses.";
    for (const PairState* pair : closed->pairs) {
      if (blamed.insert(pair->nic).second) out.add(with_iommu_group(node, *pair->nic, closed->finding));
    }
  }
  for (const Pair& pair : facts.plan.default_pairs()) {
    if (!iommu_translates(node, *pair.nic) || blamed.contains(pair.nic)) continue;
    out.add(with_iommu_group(
        node, *pair.nic,
        {.code = Code::iommu_translating,
         .status = Status::warn,
         .subjects = {pair.nic->name},
         .message = "The IOMMU translates the NIC's addresses, so the NIC reaches the GPU only through the CPU."}));
  }
}

}  // namespace

extern const Check path_iommu{
    .id = "path.iommu",
    .area = "topology",
    .title = "The IOMMU is not in the NICs' way",
    .needs = {"gpu.scope", "nic.access"},
    .codes = {Code::iommu_translating},
    .run = check_path_iommu,
};

}  // namespace checks
}  // namespace gdr
