#pragma once

#include "commands/fabric/network/addresses.hpp"
#include "os/workers/supervisor.hpp"

namespace gdr::fabric {

// Looks names up in workers, since DNS can take any time.
class Resolver {
 public:
  Resolver(Supervisor& supervisor, const HostList& list) : supervisor_(supervisor), asks_slurm_(list.from_slurm) {}

  // What is known so far; it never waits. Asking starts a look-up where the answer is lacking or old.
  Strings addresses_of(const std::string& name);

 private:
  struct Entry {
    Strings addresses;
    std::optional<Supervisor::Id> worker;
    std::optional<Clock::time_point> asked;
  };

  Supervisor& supervisor_;
  bool asks_slurm_;
  std::map<std::string, Entry> entries_;
};

// The first name in the list that stands for an address of this machine. It waits for names that do not resolve yet,
// until the examination's timeout. Empty where there is none.
std::string own_name_by_address(const HostList& list, const Examination& examination);

}  // namespace gdr::fabric
