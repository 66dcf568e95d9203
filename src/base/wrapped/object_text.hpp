#pragma once

#include "base/json_shape.hpp"

namespace gdr {

// How much of a report is wanted. A fleet is read faster without the checks and the pairs that were not timed.
enum class Detail { fleet, full };

// The text of one JSON object that arrives in pieces.
class ObjectText {
 public:
  explicit ObjectText(Detail detail) : detail_(detail) {}

  // Returns how much of the piece belongs to the object. Throws std::invalid_argument past the limits.
  std::size_t extend(std::string_view piece);
  bool complete() const { return shape_.depth() == 0; }
  const std::string& text() const { return text_; }

 private:
  void note_opened();
  void note_closed();

  Detail detail_;
  JsonShape shape_;
  std::string text_;
  std::int64_t size_ = 0;
  bool in_long_list_ = false;  // inside `pairs` or `checks`
  std::size_t item_start_ = 0;
};

}  // namespace gdr
