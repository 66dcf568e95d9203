#pragma once

#include "commands/fabric/crew.hpp"
#include "commands/fabric/membership.hpp"
#include "commands/fabric/network/sockets.hpp"
#include "commands/fabric/protocol/participant.hpp"

namespace gdr::fabric {

// This host's sockets and workers in a run. No worker outlives it.
class Presence {
 public:
  // The workers drive the rails as `user`.
  Presence(const Examination& whole, const HostList& list, Fd listener, std::vector<RailSetup> rails,
           const std::optional<Account>& user);

  // Returns when the run is over, and always before the examination's timeout.
  Participant& take_part(const Identity& identity, HostRecord host, Wishes wishes);

 private:
  Seconds elapsed() const { return Clock::now() - whole_.start; }
  void end_workers();

  const Examination& whole_;
  Deadlines deadlines_;
  Recording calls_;
  Examination supervised_;
  Supervisor supervisor_;
  Resolver resolver_;
  MungeOpener munge_;
  Crew crew_;
  // The connections are closed before the workers are waited for, so that no other host waits with this one.
  Release workers_{[this] { end_workers(); }};
  TcpNetwork network_;
  std::optional<Participant> participant_;
};

}  // namespace gdr::fabric
