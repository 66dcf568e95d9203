#pragma once

#include "checks/nic/nic.hpp"

// How a source says that it shows only a part of a node.
namespace gdr {

// An entry of a listing, which means that the folder may hold more than the listing names.
inline const std::string and_maybe_more = "...";

// A file in a PCI function's folder, with lines of "ADDRESS=DISTANCE". It stands in for a place in the tree.
constexpr const char* stated_distances_file = "/distances";

// Only the card was seen, and not its RDMA device, so its address stands for its name.
inline bool is_unnamed(const Nic& nic) { return nic.name == nic.pci; }

}  // namespace gdr
