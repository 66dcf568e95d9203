#include "gdr/model/nic.hpp"

#include <algorithm>

namespace gdr {

const Port* Nic::best_port() const {
  const auto rank = [](const Port& port) { return port.down() ? 3 : port.lacks_gid() ? 2 : port.active() ? 0 : 1; };
  return ports.empty() ? nullptr : &*std::ranges::min_element(ports, {}, rank);
}

bool Nic::link_usable() const {
  const Port* port = best_port();
  return !port || !(port->down() || port->lacks_gid());
}

}  // namespace gdr
