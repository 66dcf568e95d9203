#pragma once

#include "checks/path/pci.hpp"
#include "os/drivers/adapter.hpp"

namespace gdr {

// Exports and registers GPU memory as that route requires. Throws CallFailed.
Region register_by(Route route, Adapter& adapter, const Buffer& buffer, Ordering ordering);

// The routes to try with a NIC, given whether it has a Data Direct function that this GPU can use.
std::vector<Route> routes_to_try(const SideDevice& side_device);

// Asks which Data Direct function the NIC has, and whether that is the one on the GPU's switch.
SideDevice side_device_of(Adapter& adapter, const PciFunction& on_gpu_switch);

}  // namespace gdr
