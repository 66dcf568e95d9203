#pragma once

#include <sys/socket.h>

#include "base/text.hpp"
#include "checks/links/records.hpp"

namespace gdr::fabric {

struct HostAddress {
  std::string name;  // or an address
  int port = 0;
};

struct HostList {
  std::vector<HostAddress> hosts;  // by rank
  bool from_slurm = false;         // a name that DNS does not know may be one that Slurm knows
};

struct SocketAddress {
  sockaddr_storage storage{};
  socklen_t size = 0;

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&storage); }
};

// Nothing where the text is a name. It never waits.
std::optional<SocketAddress> numeric_address(const std::string& text, int port);

// The rest can wait on DNS or on a driver, so only workers call them.

// Numeric addresses, best first.
Strings resolve(const std::string& name);
// The NodeAddr of a Slurm node; empty where scontrol does not say.
std::string slurm_address(const std::string& node);
Strings own_addresses();
// The subnet of the interface that has this RoCE GID as its address, and how it treats ARP.
PortView view_interface(const std::string& gid);

}  // namespace gdr::fabric
