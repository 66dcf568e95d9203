// NCCL's own picture of the PCIe tree, which is not nvidia-smi's.
#include "base/algorithms.hpp"
#include "checks/gpu/gpu_traits.hpp"
#include "checks/libraries/nccl/view.hpp"

namespace gdr {
namespace {

// Broadcom switches show as a parent with sub-switches, which NCCL folds into one.
bool is_sub_switch(const PciFunction& parent, const PciFunction& child) {
  const auto model = [](const PciFunction& chip) {
    const bool broadcom = chip.vendor == 0x1000 && chip.subsystem_vendor == 0x1000;
    return broadcom ? std::pair(chip.device, chip.subsystem_device >> 12) : std::pair(0, 0);
  };
  constexpr std::pair gen4{0xc010, 0xa};
  constexpr std::pair gen5_parent{0xc030, 0};
  constexpr std::pair gen5_child{0xc030, 1};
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

// Two steps up at a time, so that a switch is named by its upstream port and root ports are left out. From the first
// device on that way which a topology file lists, the file counts.
Placement nccl_place(const Node& node, const PciFunction& device, const std::string& filed_as) {
  Placement placement{device.numa, {}};
  const Placement* given = in_topology_file(node, filed_as);
  for (std::size_t depth = device.bridges.size(); depth >= 2 && !given; depth -= 2) {
    const std::string& upstream = device.bridges[depth - 2];
    placement.cpu = node.function(upstream).numa;
    placement.switches.insert(placement.switches.begin(), upstream);
    given = in_topology_file(node, upstream);
  }
  if (given) {
    placement.cpu = given->cpu;
    placement.switches.insert(placement.switches.begin(), given->switches.begin(), given->switches.end());
  }
  placement.switches = fold_sub_switches(node, placement.switches);
  return placement;
}

// NCCL files all functions of a card under the first, and by default its virtual functions too.
std::string filed_address(const NcclSettings& settings, std::string address) {
  address.back() = '0';
  if (settings.has(nccl::merges_functions) && !settings.if_zero("NCCL_IB_MERGE_VFS"))
    address.replace(address.size() - 4, 2, "00");
  return address;
}

bool switches_linked(const Node& node, const Strings& from, const Strings& to) {
  return std::ranges::any_of(from, [&](const std::string& name) {
    return std::ranges::find_first_of(to, node.function(name).switch_links) != to.end();
  });
}

// Each version has its own way of letting a coherent GPU use the NICs of its CPU.
PathClass through_own_cpu(const Node& node, const NcclSettings& settings, const Gpu& gpu) {
  if (!is_coherent(node, gpu)) return PathClass::phb;
  if (node.platform.power9) return PathClass::pxb;
  if (settings.uses_gdr_over_c2c() && !settings.has(nccl::defaults_to_p2c)) return PathClass::c2c;
  return settings.has(nccl::prefers_c2c) ? PathClass::p2c : PathClass::phb;
}

class PathFinder {
 public:
  PathFinder(const Node& node, const NcclSettings& settings, const Gpu& gpu)
      : node_(node),
        settings_(settings),
        gpu_(gpu),
        gpu_place_(nccl_place(node, node.function(gpu.pci), gpu.pci)),
        side_device_(settings.uses_data_direct() ? data_direct_function(node, gpu) : nullptr) {}

  NcclPath path_to(const Nic& nic) const {
    NcclPath path{.nic = &nic, .port = nccl_port(settings_, nic)};
    if (nic.pci.empty()) return path;
    const PciFunction& card = node_.function(nic.pci);
    path.distance = distance_to(card, filed_address(settings_, nic.pci));
    path.gigabits = path.port ? gigabits_of(card, *path.port, path.distance) : 0;
    constexpr int connectx_8 = 0x1023;
    path.data_direct = side_device_ && card.vendor == vendor_mellanox && card.device >= connectx_8 &&
                       card.device < side_device_->device && path.distance != PathClass::sys;
    if (path.data_direct) path.distance = distance_to(*side_device_, side_device_->address);
    return path;
  }

 private:
  PathClass distance_to(const PciFunction& device, const std::string& filed_as) const {
    const Placement place = nccl_place(node_, device, filed_as);
    const Strings& above_gpu = gpu_place_.switches;
    const Strings& above_nic = place.switches;
    if (!above_gpu.empty() && !above_nic.empty() && above_gpu[0] == above_nic[0])
      return above_gpu == above_nic ? PathClass::pix : PathClass::pxb;
    const bool linked = switches_linked(node_, above_gpu, above_nic) || switches_linked(node_, above_nic, above_gpu);
    if (linked && settings_.has(nccl::knows_switch_links)) return PathClass::pxb;
    return place.cpu == gpu_place_.cpu ? through_own_cpu(node_, settings_, gpu_) : PathClass::sys;
  }

  // NCCL goes by what the links can do, not by what they do now.
  double gigabits_of(const PciFunction& card, const Port& port, PathClass distance) const {
    // It assumes 48 to 320 Gb/s between two CPUs, by their model.
    constexpr double most_between_cpus = 320;
    double gigabits = port.gigabits.value_or(0);
    if (distance == PathClass::sys) gigabits = std::min(gigabits, most_between_cpus);
    gigabits = within_link(card, gigabits);
    return is_coherent(node_, gpu_) ? gigabits : within_link(node_.function(gpu_.pci), gigabits);
  }

  // It counts 0.75 Gb/s for each GT/s of a lane.
  double within_link(const PciFunction& function, double gigabits) const {
    const PciFunction* upper = link_partner(node_.pci, function);
    const Link link = upper ? link_ceiling(function, *upper) : function.max_link;
    return link.bandwidth() > 0 ? std::min(gigabits, link.bandwidth() * 0.075) : gigabits;
  }

  const Node& node_;
  const NcclSettings& settings_;
  const Gpu& gpu_;
  Placement gpu_place_;
  const PciFunction* side_device_;
};

template <class Rank>
std::vector<NcclPath> best_paths(const std::vector<NcclPath>& paths, Rank rank) {
  const std::vector<NcclPath> open = filter(paths, [](const NcclPath& path) { return path.port != nullptr; });
  if (open.empty()) return {};
  const auto best = std::ranges::min(collect(open, rank));
  return filter(open, [&](const NcclPath& path) { return rank(path) == best; });
}

}  // namespace

std::vector<NcclPath> nccl_paths(const Node& node, const NcclSettings& settings, const Gpu& gpu,
                                 const std::vector<const Nic*>& nics) {
  const PathFinder finder(node, settings, gpu);
  return collect(nics, [&](const Nic* nic) { return finder.path_to(*nic); });
}

// A side device counts as nearer than the coherent link, since it is the faster way.
std::vector<NcclPath> nearest_paths(const std::vector<NcclPath>& paths) {
  return best_paths(paths, [](const NcclPath& path) { return std::pair(!path.data_direct, path.distance); });
}

std::vector<NcclPath> fastest_paths(const std::vector<NcclPath>& paths) {
  return best_paths(paths, [](const NcclPath& path) { return std::pair(-path.gigabits, path.distance); });
}

}  // namespace gdr
