#include <sys/stat.h>

#include "commands/fabric/crew.hpp"
#include "commands/fabric/membership.hpp"
#include "commands/fabric/network/resolver.hpp"
#include "commands/fabric/presence.hpp"

namespace gdr::fabric {
namespace {

void identify_machine(HostRecord& host) {
  host.machine = trim(read_up_to("/proc/sys/kernel/random/boot_id", 64).value_or(""));
  struct stat status{};
  if (stat("/proc/self/ns/net", &status) == 0) host.network_space = std::to_string(status.st_ino);
}

// What exists only from the start of the tests. The supervisor's own deadline lies beyond the run's, since workers
// that are idle when time runs out have not hung.
struct Shift {
  Shift(const Examination& whole, const HostList& list, std::vector<RailSetup> rails,
        const std::optional<Account>& user)
      : start(whole.start),
        deadlines(Seconds(whole.policy.timeout)),
        examination{.policy = {.timeout = whole.policy.timeout * 1.5}, .start = whole.start},
        supervisor(calls, examination),
        resolver(supervisor, list),
        munge(supervisor),
        crew(supervisor, std::move(rails), deadlines, user) {}
  Shift(const Shift&) = delete;
  Shift& operator=(const Shift&) = delete;

  ~Shift() {
    try {
      let_workers_clean_up();
    } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): the workers that are left die with the run
    }
  }

  void let_workers_clean_up() {
    resolver.stop();
    munge.stop();
    crew.send_home(std::min(deadlines.silence, deadlines.leave_by - elapsed()));
    while (supervisor.has_workers()) supervisor.wait();
  }

  Seconds elapsed() const { return Clock::now() - start; }

  Clock::time_point start;
  Deadlines deadlines;
  Recording calls;
  Examination examination;
  Supervisor supervisor;
  Resolver resolver;
  MungeOpener munge;
  Crew crew;
};

}  // namespace

// The connections are closed before the workers are waited for, so that no other host waits with this one.
struct Presence::Parts {
  HostList list;
  Fd listener;
  std::optional<Shift> shift;
  std::optional<TcpNetwork> network;
  std::optional<Participant> participant;
};

Presence::Presence(HostList list, Rank rank) : parts_(std::make_unique<Parts>()) {
  parts_->listener = listen_as(list.hosts.at(rank));
  parts_->list = std::move(list);
}

Presence::~Presence() = default;

Run Presence::take_part(const Identity& identity, HostSetup setup, Wishes wishes, const Examination& examination,
                        const std::optional<Account>& user) {
  identify_machine(setup.record);
  Shift& shift = parts_->shift.emplace(examination, parts_->list, std::move(setup.rails), user);
  TcpNetwork& network = parts_->network.emplace(std::move(parts_->listener), parts_->list.hosts, shift.resolver);
  Participant& participant = parts_->participant.emplace(identity, std::move(setup.record), wishes, shift.deadlines,
                                                         Surroundings{network, shift.crew, shift.munge});
  for (participant.step(shift.elapsed()); !participant.over(); participant.step(shift.elapsed())) {
    if (examination.progress) examination.progress(participant.progress());
    std::vector<pollfd> sources = network.sources();
    shift.supervisor.wait(sources);
  }
  return participant.result();
}

Participant& Presence::participant() { return *parts_->participant; }

}  // namespace gdr::fabric
