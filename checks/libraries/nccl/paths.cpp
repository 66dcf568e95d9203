// NCCL's own picture of the PCIe tree, which is not nvidia-smi's.
#include "checks/libraries/nccl/settings.hpp"
#include "gdr/model/gpu_traits.hpp"

namespace gdr {
namespace {

// Broadcom switches show as a parent with sub-switches, which NCCL folds into one.
bool is_sub_switch(const PciFunction& parent, const PciFunction& child) {
  const auto model = [](const PciFunction& chip) {
    return chip.vendor == 0x1000 && chip.subsystem_vendor == 0x1000
               ? std::pair(chip.device, chip.subsystem_device >> 12)
               : std::pair(0, 0);
  };
  constexpr std::pair gen4{0xc010, 0xa}, gen5_parent{0xc030, 0}, gen5_child{0xc030, 1};
  return (model(parent) == gen4 && model(child) == gen4) ||
         (model(parent) == gen5_parent && model(child) == gen5_child);
}

Strings fold_sub_switches(const Node& node, const Strings& switches) {
  Strings folded;
  for (std::size_t i = 0; i < switches.size(); ++i) {
    folded.push_back(switches[i]);
    if (i + 1 < switches.size() && is_sub_switch(node.function(switches[i]), node.function(switches[i + 1]))) ++i;
  }
  return folded;
}

const Placement* in_topology_file(const Node& node, const std::string& address) {
  if (!node.settings.nccl_topology.known()) return nullptr;
  const auto found = node.settings.nccl_topology->find(address);
  return found == node.settings.nccl_topology->end() ? nullptr : &found->second;
}

// Two steps up at a time, so that a switch is named by its upstream port and root ports vanish.
Placement place(const Node& node, const PciFunction& device, const Strings& aliases) {
  for (const std::string& alias : aliases) {
    if (const Placement* given = in_topology_file(node, alias)) return *given;
  }
  Placement placement{device.numa, {}};
  for (std::size_t depth = device.bridges.size(); depth >= 2; depth -= 2) {
    const std::string& upstream = device.bridges[depth - 2];
    placement.cpu = node.function(upstream).numa;
    placement.switches.insert(placement.switches.begin(), upstream);
    if (const Placement* given = in_topology_file(node, upstream)) {
      placement.cpu = given->cpu;
      placement.switches.insert(placement.switches.begin(), given->switches.begin(), given->switches.end());
      break;
    }
  }
  placement.switches = fold_sub_switches(node, placement.switches);
  return placement;
}

bool switches_linked(const Node& node, const Strings& from, const Strings& to) {
  return std::ranges::any_of(from, [&](const std::string& name) {
    return std::ranges::find_first_of(to, node.function(name).switch_links) != to.end();
  });
}

}  // namespace

PathClass nccl_path_class(const Node& node, const Gpu& gpu, const Nic& nic) {
  if (nic.pci.empty()) return PathClass::sys;
  // NCCL files all functions of a card, and its virtual ones, under the first.
  const Strings card{nic.pci.substr(0, nic.pci.size() - 4) + "00.0", nic.pci.substr(0, nic.pci.size() - 1) + "0"};
  const Placement a = place(node, node.function(gpu.pci), {gpu.pci}), b = place(node, node.function(nic.pci), card);
  if (!a.switches.empty() && !b.switches.empty() && a.switches[0] == b.switches[0]) {
    return a.switches == b.switches ? PathClass::pix : PathClass::pxb;
  }
  if (switches_linked(node, a.switches, b.switches) || switches_linked(node, b.switches, a.switches))
    return PathClass::pxb;
  if (a.cpu != b.cpu) return PathClass::sys;
  if (!is_coherent(node, gpu)) return PathClass::phb;
  return node.platform.power9 ? PathClass::pxb : PathClass::p2c;
}

}  // namespace gdr
