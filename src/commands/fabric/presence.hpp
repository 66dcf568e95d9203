#pragma once

#include "checks/host/account.hpp"
#include "commands/fabric/protocol/participant.hpp"
#include "commands/fabric/protocol/setup.hpp"
#include "os/system.hpp"

// The sockets and workers of a `fabric` run.
namespace gdr::fabric {

struct HostAddress {
  std::string name;  // or an address
  int port = 0;
};

struct HostList {
  std::vector<HostAddress> hosts;  // by rank
  bool from_slurm = false;         // a name that DNS does not know may be one that Slurm knows
};

// The first name in the list that stands for an address of this machine. It waits for names that do not resolve yet,
// until the examination's timeout.
std::optional<std::string> own_name_by_address(const HostList& list, const Examination& examination);

// This host's presence in a run. It listens from its construction to its destruction, and leaves no worker behind.
class Presence {
 public:
  // Throws a Refusal where the port cannot be had.
  Presence(HostList list, Rank rank);
  ~Presence();
  Presence(const Presence&) = delete;
  Presence& operator=(const Presence&) = delete;

  // Returns when the run is over, and always before the examination's timeout. The workers become `user`.
  Run take_part(const Identity& identity, HostSetup setup, Wishes wishes, const Examination& examination,
                const std::optional<Account>& user);
  // Only after `take_part`.
  Participant& participant();

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace gdr::fabric
