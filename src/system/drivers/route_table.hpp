#pragma once

#include "gdr/model/node.hpp"
#include "system/drivers/adapter.hpp"

namespace gdr {

// Exports and registers GPU memory as that route requires. Throws CallFailed.
Region register_by(Route route, Adapter& adapter, const Buffer& buffer);

// The routes to try with a NIC, given whether it has a Data Direct function that this GPU can use.
std::vector<Route> routes_to_try(const SideDevice& side_device);

// Only then is libmlx5 asked for a side device, and only with one is memory exported with the PCIe mapping.
bool may_use_data_direct(const Node& node, const Gpu& gpu, const Nic& nic);

}  // namespace gdr
