#pragma once

#include "checks/host/access.hpp"
#include "checks/nic/counters.hpp"

namespace gdr {

// One address of a RoCE port.
struct Gid {
  enum class Kind { ipv4, ipv6, link_local };  // best first

  int index = 0;
  int version = 1;  // of RoCE
  Kind kind = Kind::link_local;
  std::string address;  // as sysfs writes it
};
constexpr auto names_of(Gid::Kind /*unused*/) {
  return std::to_array<std::string_view>({"ipv4", "ipv6", "link-local"});
}

struct Port {
  int number = 1;
  Observed<std::string> state;  // such as ACTIVE
  std::string physical_state;
  std::string link_layer;
  std::optional<double> gigabits;
  Counters counters;
  bool carried_traffic = false;  // since boot; read only of a port that is down
  std::string interface;         // on RoCE, the one that its best GID belongs to

  // RoCE only.
  std::string mac;
  Observed<std::vector<Gid>> gids;  // best first
  bool roce_off = false;            // the port has no GID table, because RoCE is turned off
  bool switchdev = false;           // it has none by design, and jobs use its virtual functions
  std::optional<int> mtu;           // of its interface

  // InfiniBand only.
  std::string guid;                   // as ibstat prints it
  std::vector<int> partition_keys;    // by index, as far as the table is in use
  std::optional<int> subnet_manager;  // its LID

  bool ethernet() const;
  bool infiniband() const;
  bool active() const { return state.is("ACTIVE"); }
  bool down() const { return state.known() && !active(); }
  // Something answers at the other end, whether or not the port is active.
  bool has_cable() const;
  bool lacks_gid() const { return active() && gids.known() && gids->empty(); }
  // The largest RDMA packet that fits the interface's MTU: 256 to 4096 bytes.
  std::optional<int> rdma_mtu() const;
};

// A limited member of a partition can talk only to a full one.
constexpr bool is_full_member(int partition_key) { return partition_key > 0x8000; }

// What a PCI id says about RDMA.
struct RdmaCard {
  std::string_view module;  // the one that makes its RDMA device
  // Many Ethernet cards that can do RDMA are used without it, so its absence is no fault by itself.
  bool optional_feature = false;
};

// For a function of a network class.
std::optional<RdmaCard> identify_rdma_card(int vendor, int device);
bool is_mellanox_virtual_function(int vendor, int device);

// What a NIC's driver can do with GPU memory.
enum class NicFamily { unknown, mlx5, mlx4, efa, dmabuf_only, no_route };

struct Nic {
  std::string name;
  std::string pci;
  std::string physical_function;  // for a virtual function or a sub-function: the address of its parent
  std::string card;               // the same for all functions of one card
  std::string product;
  std::string firmware;
  std::string board_id;
  NicFamily family = NicFamily::unknown;
  std::string provider;  // the name of its libibverbs provider, where that is known
  Strings interfaces;
  std::vector<Port> ports;
  DeviceNode node;
  Observed<std::int64_t> verbs_abi;
  Observed<std::string> efa_peer_client;

  bool is_virtual() const { return !physical_function.empty(); }
  // The same for a physical function and all of its virtual ones, which share one cable.
  const std::string& uplink() const;
  // The port that a job would use; failing that, the one nearest to working. Where no port was seen, nothing is known
  // of the one that this gives.
  const Port& port() const;
  const Port* best_port() const { return ports.empty() ? nullptr : &port(); }
  bool down() const { return port().down(); }
  bool link_usable() const { return !down() && !port().lacks_gid(); }
  // 0 where the port is down or shows no rate.
  double gigabits() const { return port().gigabits.value_or(0); }
};

}  // namespace gdr
