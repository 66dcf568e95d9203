#pragma once

#include "core/pages/render.hpp"

// What `topo` shows, whichever format draws it.
namespace gdr {

// The PCIe tree, pruned to GPUs, NICs and the bridges above them.
struct TopologyNode {
  enum class Role { host_bridge, root_port, upstream_port, downstream_port, gpu, nic, data_direct };
  enum class Acs { off, redirects, unreadable };

  Role role = Role::host_bridge;
  std::string id;     // a PCI address, or the host bridge's name
  std::string tag;    // of a device: GPU0, mlx5_3
  std::string model;  // of a GPU
  int numa = -1;
  Link link;               // to its parent, where that is a link and not the inside of a switch
  std::optional<Acs> acs;  // of a bridge that has the capability
  Strings notes;           // "rail", "InfiniBand 400 Gb/s"
  Strings faults;          // "port down"; what `check` would warn of
  bool rail = false;
  bool coherent = false;  // a GPU that is joined to the CPU by NVLink
  bool acs_in_the_way = false;
  bool degraded = false;
  std::vector<TopologyNode> children;

  bool is_device() const { return role >= Role::gpu; }
  bool faulty() const { return acs_in_the_way || degraded || !faults.empty(); }
};
constexpr auto names_of(TopologyNode::Role /*unused*/) {
  return std::to_array<std::string_view>(
      {"host-bridge", "root-port", "upstream-port", "downstream-port", "gpu", "nic", "data-direct"});
}
constexpr auto names_of(TopologyNode::Acs /*unused*/) {
  return std::to_array<std::string_view>({"off", "redirects", "unreadable"});
}

// Devices with no place on the bus come last, without a parent.
std::vector<TopologyNode> build_topology(const Report& report);

// The Data Direct function of each GPU in scope that has one.
struct DataDirectLink {
  const Gpu* gpu;
  const PciFunction* function;
  std::string tag;
  bool refused = false;
};
std::vector<DataDirectLink> data_direct_links(const Facts& facts);

// Sentences on how to read the distances on this platform.
Strings topology_remarks(const Facts& facts);

}  // namespace gdr
