#pragma once

#include "commands/fabric/protocol/schedule.hpp"
#include "commands/fabric/protocol/surroundings.hpp"

namespace gdr::fabric {

// How a host introduces itself.
struct Identity {
  Rank rank = 0;
  Strings names;  // of all hosts, by rank
  Membership membership;
  Terms terms;
  bool writes_a_file = false;  // which other hosts may have been told to write too
};

// One host's part in a run: it tests its rails with its partners, serves theirs, and passes the records on.
class Participant {
 public:
  Participant(Identity identity, HostRecord host, Wishes wishes, Deadlines deadlines, Surroundings surroundings);
  ~Participant();
  Participant(const Participant&) = delete;
  Participant& operator=(const Participant&) = delete;

  // Does all that can be done without waiting. Call it whenever something has arrived, and every few milliseconds.
  void step(Seconds now);
  bool over() const;
  // What it is waiting for, for a person.
  std::string progress() const;

  Run result() const;
  // It collected the records, and no other host has ended the run.
  bool is_top() const;
  // At the top: so many hosts follow it that no other group can report on the run.
  bool has_majority() const;
  // What the top said at the end. Nothing at the top, and for a host that lost touch with it.
  const std::optional<Goodbye>& goodbye() const;
  // Lets the other hosts go. Launchers end a job when one task fails, so the report is written first.
  void dismiss(const Goodbye& goodbye);

 private:
  class Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace gdr::fabric
