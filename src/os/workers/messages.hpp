#pragma once

#include <cstdint>
#include <stdexcept>

#include "base/fields.hpp"
#include "gdr/recording.hpp"

namespace gdr {

// What a worker tells its parent.
struct WorkerMessage {
  enum class Type : unsigned char {
    call,      // the thread is about to make the call `key`; `value` names the NIC, if any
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
  Kind kind = Kind::file;  // of a question or an answer
  std::string key;
  std::string value;
  std::optional<Gap> gap;  // in place of an answer's value
  std::uint8_t thread = 0;

  GDR_FIELDS(type, kind, key, value, gap, thread)
};
constexpr auto names_of(WorkerMessage::Type /*unused*/) {
  return std::to_array<std::string_view>({"call", "question", "answer", "wants-turn", "ends-turn", "finished", "idle",
                                          "crash-in-call", "own-crash", "awaits-reply", "tells", "gave-up"});
}

void append_message(std::string& bytes, WorkerMessage message);
// Takes one whole message off the front, if there is one. Throws std::invalid_argument where it is garbled.
std::optional<WorkerMessage> take_message(std::string_view& bytes);

}  // namespace gdr
