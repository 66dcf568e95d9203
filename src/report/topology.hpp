#pragma once

#include "gdr/formats/render.hpp"

namespace gdr {

// The PCIe tree, pruned to GPUs, NICs and the bridges above them.
struct TopologyNode {
  enum class Role { host_bridge, root_port, upstream_port, downstream_port, gpu, nic };

  Role role = Role::host_bridge;
  std::string id;   // a PCI address, or the host bridge's name
  std::string tag;  // GPU0, NIC3
  std::string name;
  int numa = -1;
  Link link;        // to its parent, where that is a link and not the inside of a switch
  std::string acs;  // off, redirects or unreadable; empty without the capability
  bool on_chosen_path = false, degraded = false, down = false;
  std::vector<TopologyNode> children;

  bool blocks_peers() const { return acs == "redirects" && on_chosen_path; }
};
constexpr auto names_of(TopologyNode::Role /*unused*/) {
  return std::to_array<std::string_view>(
      {"host-bridge", "root-port", "upstream-port", "downstream-port", "gpu", "nic"});
}

// Devices with no place on the bus come last, without a parent.
std::vector<TopologyNode> build_topology(const Facts& facts);
std::string gpu_tag(const Facts& facts, const Gpu& gpu);
std::string nic_tag(const Facts& facts, const Nic& nic);

}  // namespace gdr
