#pragma once

#include <stdexcept>

#include "gdr/model/recording.hpp"

namespace gdr {

// What a worker tells its parent.
struct Message {
  enum class Type : unsigned char {
    call,      // about to make the call `key`; the answer names the NIC, if any
    question,  // about to answer this
    answer,
    wants_turn,
    ends_turn,
    finished,
  };

  Type type = Type::finished;
  Kind kind = Kind::file;
  std::string key;
  Answer answer;
};

void append_message(std::string& bytes, const Message& message);
// Takes one whole message off the front, if there is one. Throws std::invalid_argument where it is garbled.
std::optional<Message> take_message(std::string_view& bytes);

}  // namespace gdr
