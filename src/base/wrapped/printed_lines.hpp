#pragma once

#include <functional>
#include <map>

#include "base/text.hpp"

namespace gdr {

// Gives back the lines that a program printed: joined where Docker or a CRI runtime has split them into records, and
// without colour, a leading timestamp or sudo's prompt. A launcher's label stays.
class PrintedLines {
 public:
  explicit PrintedLines(std::function<void(std::string_view)> take) : take_(std::move(take)) {}

  void add(std::string_view line);
  // Hands over the lines whose last record never came.
  void finish();

 private:
  void hand_over(std::string_view line) const;

  std::function<void(std::string_view)> take_;
  std::map<std::string, std::string> unfinished_;  // by label and stream
  std::int64_t unfinished_bytes_ = 0;
};

}  // namespace gdr
