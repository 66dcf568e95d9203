#pragma once

#include "gdr/node.hpp"

namespace gdr {

// A short run, a busy port or a far GPU gives much less than the path allows, so only far less counts.
constexpr double far_under_path = 0.1;

// The lesser of the port's rate and that of its PCIe link, in Gb/s. 0 where the port shows no rate.
inline double path_rate(const Node& node, const Nic& nic) {
  const double port = nic.best_port() ? nic.best_port()->gigabits.value_or(0) : 0;
  const double link = node.function(nic.uplink()).link.bandwidth() / 10.0;
  return link > 0 ? std::min(port, link) : port;
}

}  // namespace gdr
