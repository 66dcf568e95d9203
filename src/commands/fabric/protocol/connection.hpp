#pragma once

#include <deque>

#include "commands/fabric/protocol/participant.hpp"

namespace gdr::fabric {

// What all calls of one host share.
struct Exchange {
  Identity identity;
  Deadlines deadlines;
  Network& network;
  Seconds now{0};

  std::size_t host_count() const { return identity.names.size(); }
};

// A connection to another host of the run. Nothing but a hello passes until both ends have shown that they know the
// token, and the end that was called sends not even that to a stranger.
class Connection {
 public:
  // Dials again and again, until the other host answers or its time to join is over.
  Connection(Exchange& exchange, Rank peer, Purpose purpose);
  Connection(Exchange& exchange, std::unique_ptr<Stream> accepted);

  // Reads, dials and keeps the call alive.
  void step();
  bool is_open() const { return state_ == State::open; }
  // It has ended, and all that arrived before has been taken.
  bool is_over() const { return state_ == State::ended && inbox_.empty(); }
  bool was_open() const { return was_open_; }

  void send(Note note);
  std::optional<Note> take();

  // For an accepted call, these are known once it is open.
  Rank peer() const { return peer_; }
  Purpose purpose() const { return purpose_; }
  // When the other end stops waiting for late hosts.
  Seconds peers_join_by() const { return peers_join_by_; }
  // Why it ended. Nothing for a stranger.
  const std::optional<Absence>& absence() const { return absence_; }

 private:
  enum class State { greeting, open, ended };

  void dial();
  void say_hello();
  void read_lines();
  void hear(std::string_view line);
  void hear_hello(const Hello& hello);
  void drop_stream(const std::string& why);
  void end(Absence::Reason reason, const std::string& detail);
  void give_up();
  void mind_the_time();

  Exchange& exchange_;
  bool dialled_;
  Rank peer_ = 0;
  Purpose purpose_ = Purpose::first_round;
  std::unique_ptr<Stream> stream_;
  State state_ = State::greeting;
  bool was_open_ = false;
  std::string unread_;
  std::deque<Note> inbox_;
  Seconds began_;
  Seconds last_heard_{0};
  Seconds last_sent_{0};
  Seconds peers_join_by_{0};
  Absence last_attempt_;  // what to report if dialling is given up
  std::optional<Absence> absence_;
};

}  // namespace gdr::fabric
