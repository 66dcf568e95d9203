#pragma once

#include <nlohmann/json_fwd.hpp>

#include "base/json_shape.hpp"

namespace gdr {

// How much of a report is wanted. A fleet is read twice as fast without the parts that it does not look at.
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
  bool in_pairs_ = false;
  bool in_probe_ = false;
  // The list or object that is left out once it closes: where it starts, and the depth inside it, or 0 for none.
  std::size_t unwanted_start_ = 0;
  int unwanted_depth_ = 0;
};

// The value is "discarded" where the text is no JSON. All saved reports go through this one, optimised parser.
nlohmann::json parse_saved_json(const std::string& text);

}  // namespace gdr
