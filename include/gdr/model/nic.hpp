#pragma once

#include "gdr/model/device_node.hpp"

namespace gdr {

struct Gid {
  enum class Rank { v2_ipv4, v2_other, v1 };  // best first
  int index = 0;
  Rank rank = Rank::v1;
};

struct Port {
  int number = 1;
  Observed<std::string> state;  // such as ACTIVE
  std::string physical_state, link_layer;
  std::optional<double> gigabits;
  Observed<std::vector<Gid>> gids;  // RoCE only, best first

  bool active() const { return state.is("ACTIVE"); }
  bool down() const { return state.known() && !active(); }
  bool lacks_gid() const { return active() && gids.known() && gids->empty(); }
};

// What a NIC's driver can do with GPU memory.
enum class NicFamily { unknown, mlx5, mlx4, efa, dmabuf_only, no_route };

struct Nic {
  std::string name, pci, product, firmware;
  NicFamily family = NicFamily::unknown;
  Strings interfaces;
  std::vector<Port> ports;
  DeviceNode node;
  Observed<std::string> efa_peer_client;

  // The port that a job would use; failing that, the one nearest to working.
  const Port* best_port() const;
  bool link_usable() const;
};

}  // namespace gdr
