#pragma once

#include "gdr/base/fields.hpp"
#include "system/handles.hpp"
#include "system/workers/messages.hpp"

namespace gdr {

// A worker's line to its parent. Each call is announced before it is made, so that a hang or a crash has a name.
class Channel {
 public:
  explicit Channel(Fd socket) : socket_(std::move(socket)) {}

  void announce(const std::string& call, const std::string& nic = "") { send({Message::Type::call, {}, call, nic}); }
  void announce_question(Kind kind, const std::string& key) { send({Message::Type::question, kind, key}); }
  // It goes out with the next message.
  void record_later(Kind kind, const std::string& key, const Answer& answer) {
    append_message(unsent_, {Message::Type::answer, kind, key, answer});
  }
  void record_text(const std::string& key, const std::string& text) {
    send({Message::Type::answer, Kind::trial, key, text});
  }
  template <class Record>
  void record(const std::string& key, const Record& result) {
    record_text(key, encode(result));
  }

  // Waits for a line from the parent.
  std::string await();
  // Waits until no other worker holds the turn.
  Release take_turn();
  void finish() { send({Message::Type::finished}); }

 private:
  void send(const Message& message);

  Fd socket_;
  std::string unsent_;
};

}  // namespace gdr
