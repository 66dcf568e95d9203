#pragma once

#include <optional>
#include <string_view>

// What a PCI id says about RDMA.
namespace gdr {

struct RdmaCard {
  std::string_view module;  // the one that makes its RDMA device
  // Many Ethernet cards that can do RDMA are used without it, so its absence is no fault by itself.
  bool optional_feature = false;
};

// For a function of a network class.
std::optional<RdmaCard> identify_rdma_card(int vendor, int device);
bool is_mellanox_virtual_function(int vendor, int device);

}  // namespace gdr
