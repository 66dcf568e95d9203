#pragma once

#include <stdexcept>

#include "base/limits.hpp"

namespace gdr {

// Follows the nesting of JSON text without parsing it: to find where a value ends, and to refuse one that is past
// the limits before a parser builds it, by throwing std::invalid_argument.
class JsonShape {
 public:
  // It runs for every byte, and a call would cost more than its work.
  [[gnu::always_inline]] void step(char c) {
    if (in_string_) {
      in_string_ = escaped_ || c != '"';
      escaped_ = !escaped_ && c == '\\';
    } else if (c == '"') {
      in_string_ = true;
    } else if (c == '}' || c == ']') {
      --depth_;
    } else if (c == '{' || c == '[' || c == ',') {
      depth_ += c == ',' ? 0 : 1;
      if (depth_ > limits::json_depth)
        throw std::invalid_argument(say("is nested deeper than the limit of {}", limits::json_depth));
      if (++values_ > limits::json_values)
        throw std::invalid_argument(say("has more values than the limit of {}", limits::json_values));
    }
  }

  int depth() const { return depth_; }

 private:
  int depth_ = 0;
  std::size_t values_ = 0;
  bool in_string_ = false, escaped_ = false;
};

// Holds a whole text to the limits. Returns how many brackets it leaves open.
inline int check_json_limits(std::string_view text) {
  JsonShape shape;
  for (const char c : text) shape.step(c);
  return shape.depth();
}

}  // namespace gdr
