#include "checks/closed_route.hpp"
#include "checks/path/order.hpp"

namespace gdr::checks {
namespace {

void check_path_iommu(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  const auto complete = [&](Finding finding, const Nic& nic) {
    const Answer& type = node.function(nic.pci).iommu_type;
    finding.confidence = Confidence::suspected;
    finding.evidence.push_back({type.source(), *type});
    finding.fix = {
        add_kernel_argument(node, node.platform.architecture == "aarch64" ? "iommu.passthrough=1" : "iommu=pt"), true};
    out.add(finding);
  };
  Strings blamed;
  if (auto closed = closed_by(facts, Code::iommu_translating, Blame::both)) {
    blamed = closed->finding.subjects;
    closed->finding.message =
        "GPU memory registers and host memory moves, but the GPU transfer fails. Likely cause: the IOMMU translates "
        "the NIC's addresses.";
    for (const PairState* pair : closed->pairs) complete(closed->finding, *pair->nic);
  }
  for (const Pair& pair : facts.plan.default_pairs()) {
    if (!iommu_translates(node, *pair.nic) || has(blamed, pair.nic->name)) continue;
    complete({.code = Code::iommu_translating,
              .status = Status::warn,
              .subjects = {pair.nic->name},
              .message = "The IOMMU translates the NIC's addresses, so peer traffic works only by way of the CPU."},
             *pair.nic);
  }
}

}  // namespace

const Check path_iommu{
    .id = "path.iommu",
    .area = "topology",
    .title = "The IOMMU passes the NICs through",
    .needs = {"gpu.scope", "nic.access"},
    .codes = {Code::iommu_translating},
    .run = check_path_iommu,
};

}  // namespace gdr::checks
