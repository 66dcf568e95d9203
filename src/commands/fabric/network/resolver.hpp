#pragma once

#include "commands/fabric/network/sockets.hpp"
#include "os/workers/supervisor.hpp"

namespace gdr::fabric {

// Looks names up in workers, since DNS can take any time.
class Resolver final : public Directory {
 public:
  Resolver(Supervisor& supervisor, const HostList& list) : supervisor_(supervisor), asks_slurm_(list.from_slurm) {}

  Strings addresses_of(const std::string& name) override;
  // Kills the look-ups that are still under way.
  void stop();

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

}  // namespace gdr::fabric
