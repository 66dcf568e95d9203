#include <sys/stat.h>

#include "commands/fabric/presence.hpp"

namespace gdr::fabric {

// The supervisor's own deadline lies beyond the run's, since workers that are idle when time runs out have not hung.
Presence::Presence(const Examination& whole, const HostList& list, Fd listener, std::vector<RailSetup> rails,
                   const std::optional<Account>& user)
    : whole_(whole),
      deadlines_(Seconds(whole.policy.timeout)),
      supervised_{.policy = {.timeout = whole.policy.timeout * 1.5}, .start = whole.start},
      supervisor_(calls_, supervised_),
      resolver_(supervisor_, list),
      munge_(supervisor_),
      crew_(supervisor_, std::move(rails), deadlines_, user),
      network_(std::move(listener), list.hosts, resolver_) {}

void Presence::end_workers() try {
  crew_.send_home(std::min(deadlines_.silence, deadlines_.leave_by - elapsed()));
} catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the workers that are left die with the run
}

Participant& Presence::take_part(const Identity& identity, HostRecord host, Wishes wishes) {
  host.machine = trim(read_up_to("/proc/sys/kernel/random/boot_id", 64).value_or(""));
  struct stat status{};
  if (stat("/proc/self/ns/net", &status) == 0) host.network_space = std::to_string(status.st_ino);
  Participant& participant =
      participant_.emplace(identity, std::move(host), wishes, deadlines_, Surroundings{network_, crew_, munge_});
  for (participant.step(elapsed()); !participant.over(); participant.step(elapsed())) {
    if (whole_.progress) whole_.progress(participant.progress());
    supervisor_.wait(network_.sources());
  }
  return participant;
}

}  // namespace gdr::fabric
