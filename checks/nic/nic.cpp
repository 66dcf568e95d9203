#include "checks/nic/nic.hpp"

#include <algorithm>

namespace gdr {
namespace {

int steps_from_working(const Port& port) {
  if (port.down()) return 3;
  if (port.lacks_gid()) return 2;
  return port.active() ? 0 : 1;
}

}  // namespace

bool Port::ethernet() const { return lower(link_layer) == "ethernet"; }
bool Port::infiniband() const { return lower(link_layer) == "infiniband"; }

bool Port::has_cable() const {
  const bool has_link = state.known() && !state.is("DOWN");
  return has_link || is_one_of(physical_state, {"LINKUP", "LINKERRORRECOVERY", "PORTCONFIGURATIONTRAINING"});
}

std::optional<int> Port::rdma_mtu() const {
  constexpr int headers = 96;  // as the kernel's iboe_get_mtu counts them
  constexpr int smallest = 256;
  if (!mtu) return std::nullopt;
  int size = 4096;
  while (size > smallest && size + headers > *mtu) size /= 2;
  return size;
}

const std::string& Nic::uplink() const {
  if (is_virtual()) return physical_function;
  return pci.empty() ? name : pci;
}

const Port& Nic::port() const {
  static const Port unseen;
  return ports.empty() ? unseen : *std::ranges::min_element(ports, {}, steps_from_working);
}

}  // namespace gdr
