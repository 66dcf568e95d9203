// What the PCIe path between a GPU and a NIC gives cause to suspect.
#include "checks/assess.hpp"
#include "gdr/model/gpu_traits.hpp"

namespace gdr {

Strings redirecting_bridges(const Node& node, const Pair& pair) {
  // Over a coherent link the traffic goes to the CPU in any case.
  if (!pair.distance || is_coherent(node, *pair.gpu)) return {};
  return filter(bridges_between(node.function(pair.gpu->pci), node.function(pair.nic->pci)),
                [&](const std::string& bridge) { return node.function(bridge).redirects(); });
}

bool iommu_translates(const Node& node, const Nic& nic) {
  const auto coherent = [&](const Gpu& gpu) { return is_coherent(node, gpu); };
  return node.function(nic.pci).iommu_type.value_or("").starts_with("DMA") && !node.platform.grace &&
         std::ranges::none_of(node.gpus, coherent);
}

Strings degraded_links(const Node& node, const Pair& pair) {
  if (!pair.distance) return {};
  const PciFunction &gpu = node.function(pair.gpu->pci), &nic = node.function(pair.nic->pci);
  const bool coherent = is_coherent(node, *pair.gpu);
  Strings path = coherent ? nic.bridges : bridges_between(gpu, nic);
  path.push_back(nic.address);
  if (!coherent) path.push_back(gpu.address);
  return filter(path, [&](const std::string& address) {
    const PciFunction& lower = node.function(address);
    const PciFunction* upper = link_partner(node.pci, lower);
    if (!upper) return false;
    const Link ceiling = link_ceiling(lower, *upper);
    // GPUs and switches slow their links when idle; NICs do not.
    const bool slow = &lower == &nic && lower.link.speed > 0 && lower.link.speed < ceiling.speed;
    return slow || (lower.link.width > 0 && lower.link.width < ceiling.width);
  });
}

}  // namespace gdr
