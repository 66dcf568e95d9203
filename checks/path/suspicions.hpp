#pragma once

#include "gdr/facts.hpp"

// The possible faults on the PCIe path between a GPU and a NIC. The checks, the routes and `topo` all ask here,
// and each answer comes from its subject's file in checks/path.
namespace gdr {

// The bridges between the two that redirect peer traffic, and those whose ACS setting could not be read.
Strings redirecting_bridges(const Node& node, const Pair& pair);
Strings unread_bridges(const Node& node, const Pair& pair);
// What a redirecting bridge weighs while no transfer fails: a note where the platform needs ACS, else a warning.
Status acs_weight(const Node& node);

// The IOMMU translates the NIC's addresses, on a platform where that is not normal.
bool iommu_translates(const Node& node, const Nic& nic);

// The links that serve the pair and run below what both ends allow, each by its lower end.
Strings degraded_links(const Node& node, const Pair& pair);

// The files show that the GPU driver will refuse this GPU's Data Direct function.
bool data_direct_refused(const Node& node, const Gpu& gpu);

// The PCI functions that carry the pair's traffic: the two devices, and the bridges from each up to the CPU.
Strings functions_serving(const Node& node, const Pair& pair);

// For a check of the bridges or links between devices: why it has none to look at, or empty.
std::string why_no_path_is_known(const Facts& facts);

}  // namespace gdr
