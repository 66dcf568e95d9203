#pragma once

#include "gdr/node.hpp"

namespace gdr {

// The second PCI function by which a ConnectX-8 reaches this coherent GPU, on the GPU's own switch. Null if none.
const PciFunction* data_direct_function(const Node& node, const Gpu& gpu);

}  // namespace gdr
