#include "checks/path/data_direct_function.hpp"

#include "checks/gpu/gpu_traits.hpp"

namespace gdr {

const PciFunction* data_direct_function(const Node& node, const Gpu& gpu) {
  if (node.data_direct_functions.empty() || !is_coherent(node, gpu)) return nullptr;
  for (const std::string& address : node.data_direct_functions) {
    const PciFunction& function = node.function(address);
    if (shares_switch(distance(node.function(gpu.pci), function))) return &function;
  }
  return nullptr;
}

}  // namespace gdr
