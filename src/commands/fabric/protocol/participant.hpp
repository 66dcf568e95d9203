#pragma once

#include "commands/fabric/protocol/schedule.hpp"
#include "commands/fabric/protocol/surroundings.hpp"

namespace gdr::fabric {

// How a host introduces itself. Hosts work together only where all but the rank agree.
struct Identity {
  Rank rank = 0;
  Strings names;  // of all hosts, by rank; only their number is compared
  std::string token;
  std::string version;
};

// One host's part in a run: it tests its rails with its partners, serves theirs, and passes the records on.
class Participant {
 public:
  Participant(Identity identity, HostRecord host, Wishes wishes, Deadlines deadlines, Network& network,
              Workers& workers);
  ~Participant();
  Participant(const Participant&) = delete;
  Participant& operator=(const Participant&) = delete;

  // Does all that can be done without waiting. Call it whenever something has arrived, and every few milliseconds.
  void step(Seconds now);
  bool over() const;
  // What it is waiting for, for a person.
  std::string progress() const;

  Run result() const;
  // Where the host that reports on the whole run wrote its report; empty if this is that host.
  const std::string& report_file_of_first() const;
  // Lets the hosts below this one go. Launchers end a job when one task fails, so the report is written first.
  void dismiss(const std::string& report_file);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace gdr::fabric
