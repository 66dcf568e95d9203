#pragma once

#include <stdexcept>

#include "gdr/recording.hpp"

namespace gdr {

// What a worker tells its parent.
struct WorkerMessage {
  enum class Type : unsigned char {
    call,      // the thread is about to make the call `key`; the answer names the NIC, if any
    question,  // it is about to answer this
    answer,
    wants_turn,
    ends_turn,
    finished,
    idle,  // the thread has ended, or waits for another thread
    crashed_in_call,
    crashed_between_calls,
    awaits_reply,
    tells,    // `key` is for whoever started the job
    gave_up,  // our own code failed; `key` says how
  };

  Type type = Type::finished;
  Kind kind = Kind::file;
  std::string key;
  Answer answer;
  std::uint8_t thread = 0;
};

void append_message(std::string& bytes, const WorkerMessage& message);
// Takes one whole message off the front, if there is one. Throws std::invalid_argument where it is garbled.
std::optional<WorkerMessage> take_message(std::string_view& bytes);
// Sends a message that has no key and no answer. It allocates nothing, so a signal handler may call it.
void write_bare_message(int socket, WorkerMessage::Type type, std::uint8_t thread);

}  // namespace gdr
