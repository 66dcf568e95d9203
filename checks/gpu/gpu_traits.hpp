#pragma once

#include "gdr/node.hpp"

namespace gdr {

bool is_consumer_gpu(const Gpu& gpu);
bool is_vgpu(const Gpu& gpu);
bool predates_turing(const Node& node, const Gpu& gpu);
bool predates_ampere(const Node& node, const Gpu& gpu);
// Its memory is reached over NVLink from the CPU, so PCIe distance does not matter.
bool is_coherent(const Node& node, const Gpu& gpu);
// It is part of an NVL72 or a smaller rack of that kind, whose NVLink switches are in trays of their own.
bool is_rack_scale(const Node& node, const Gpu& gpu);
// It sits on an HGX board or in a rack's compute tray, which are made with a fixed number of GPUs.
bool is_on_a_board(const Node& node, const Gpu& gpu);
// The GPUs are on an HGX board of the Blackwell generation or a later one.
bool has_blackwell_board(const Node& node);
// The node has enough GPUs for NVSwitches, and they would be its own.
bool may_run_fabric_manager(const Node& node);
// Before CUDA first starts on a host, no GPU has its node in /dev.
bool has_some_gpu_node(const Node& node);
bool bound_to_nvidia(const Node& node, const Gpu& gpu);
// The files show that the nvidia driver does not hold it.
bool lacks_driver(const Node& node, const Gpu& gpu);
// A virtual machine that shows no switch above any GPU.
bool topology_hidden(const Node& node);

// The second PCI function by which a ConnectX-8 reaches this coherent GPU, on the GPU's own switch. Null if none.
const PciFunction* data_direct_function(const Node& node, const Gpu& gpu);

}  // namespace gdr
