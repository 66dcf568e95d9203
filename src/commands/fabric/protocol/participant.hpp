#pragma once

#include "commands/fabric/protocol/collection.hpp"
#include "commands/fabric/protocol/visit.hpp"

namespace gdr::fabric {

// One host's part in a run: it tests its rails with its partners, serves theirs, and passes the records on.
class Participant {
 public:
  Participant(Identity identity, HostRecord host, Wishes wishes, Deadlines deadlines, Surroundings surroundings);
  Participant(const Participant&) = delete;
  Participant& operator=(const Participant&) = delete;

  // Does all that can be done without waiting. Call it whenever something has arrived, and every few milliseconds.
  void step(Seconds now);
  bool over() const;
  // What it is waiting for, for a person.
  std::string progress() const;

  Run result() const;
  // It collected the records, and no other host has ended the run.
  bool is_top() const { return collection_->is_top() && !goodbye() && !was_stopped_; }
  // At the top: so many hosts follow it that no other group can report on the run.
  bool has_majority() const;
  // What the top said at the end. Nothing at the top, and for a host that lost touch with it.
  const std::optional<Goodbye>& goodbye() const { return collection_->goodbye(); }
  // Tells the other hosts that the run is over. Launchers end a job when one task fails, so the report is written
  // first.
  void dismiss(const Goodbye& goodbye) { collection_->dismiss(goodbye); }

 private:
  enum class Round { first, second, finished };

  Rank rank() const { return exchange_.identity.rank; }
  Ranks partners() const { return partners_of(rank(), exchange_.host_count()); }
  bool may_speak_for_a_minority() const;
  void begin();
  void lead(const Ranks& others, Purpose purpose, const std::vector<std::size_t>& rails);
  void record(const Note& note);
  void answer_calls();
  void file_what_was_learned();
  bool first_round_is_over();
  void begin_second_round();

  Exchange exchange_;
  VisitContext context_;
  Records own_;  // its links, and the hosts at their other ends
  std::optional<Collection> collection_;
  std::deque<std::unique_ptr<Connection>> strangers_;
  std::list<Visit> visits_;
  Round round_ = Round::first;
  bool was_stopped_ = false;
};

}  // namespace gdr::fabric
