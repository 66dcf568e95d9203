#pragma once

#include <deque>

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

// What all connections of one host share.
struct Exchange {
  Identity identity;
  Deadlines deadlines;  // those of the host that started first, as far as it is known
  Surroundings surroundings;
  Seconds began{0};  // when this host was ready to meet the others
  Seconds now{0};

  std::size_t host_count() const { return identity.names.size(); }
  bool is_late() const { return began + deadlines.last_try / 2 > deadlines.join_by; }
};

// A connection to another host of the run. It opens once both ends have shown that they know the key and have the same
// terms. Before that, nothing that arrives is used and nothing of the run is sent.
class Connection {
 public:
  // Dials again and again, until the other host answers or its time to join is over.
  Connection(Exchange& exchange, Rank peer, Purpose purpose);
  Connection(Exchange& exchange, std::unique_ptr<Stream> accepted);

  // Reads, dials and keeps the connection alive.
  void step();
  bool is_open() const { return phase_ == Phase::open; }
  // It has ended, and all that arrived before has been taken.
  bool is_over() const { return phase_ == Phase::ended && inbox_.empty(); }
  bool was_open() const { return was_open_; }

  void send(Note note);
  std::optional<Note> take();

  // For an accepted connection, these are known once it is open.
  Rank peer() const { return peer_; }
  Purpose purpose() const { return purpose_; }
  // Why it ended. Nothing for a stranger.
  const std::optional<Absence>& absence() const { return absence_; }

 private:
  enum class Phase { greeting, agreeing, open, ended };

  void dial();
  void write_plain(Note note);
  void write_sealed(Note note);
  void write_terms();
  std::optional<Note> unseal(std::string_view line);
  void read_lines();
  void hear(std::string_view line);
  void hear_greeting(const Note& note);
  void answer_hello();
  void hear_terms(const Terms& terms);
  Countdown countdown() const;
  void keep_pace_with(const Countdown& countdown);
  void drop_stream(const std::string& why, Absence::Reason reason = Absence::Reason::refused);
  void end(Absence::Reason reason, const std::string& detail);
  void give_up();
  void mind_the_time();

  Exchange& exchange_;
  bool dialled_;
  Rank peer_ = 0;
  Purpose purpose_ = Purpose::first_round;
  std::unique_ptr<Stream> stream_;
  Phase phase_ = Phase::greeting;
  bool was_open_ = false;
  std::optional<Hello> hello_;  // the one that was sent, or that awaits its answer
  std::string session_key_;
  std::uint64_t lines_sent_ = 0;
  std::uint64_t lines_heard_ = 0;
  std::string unread_;
  std::deque<Note> inbox_;
  Seconds began_;
  Seconds last_heard_{0};
  Seconds last_sent_{0};
  Absence last_attempt_;  // what to report if dialling is given up
  std::optional<Absence> absence_;
};

}  // namespace gdr::fabric
