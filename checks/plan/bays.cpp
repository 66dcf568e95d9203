#include "checks/plan/parts.hpp"

namespace gdr {
namespace {

std::string root_port_above_switch(const PciFunction& function) {
  return function.bridges.size() > 1 ? function.bridges.front() : "";
}

}  // namespace

Bays::Bays(const Node& node) : node_(node) {
  for (const Gpu& gpu : node.gpus) gpus_[root_port_above_switch(node.function(gpu.pci))].push_back(&gpu);
}

std::string Bays::of(std::string_view address) const {
  const std::string port = root_port_above_switch(node_.function(address));
  return gpus_.contains(port) ? port : "";
}

}  // namespace gdr
