#pragma once

#include <string_view>

#include "base/numbers.hpp"

namespace gdr {

// A row in a library's table of versions. The manual has the same rows.
struct Change {
  std::string_view since;  // the first version that has it
  std::string_view what;
};

// One version of a library. An empty text stands for its current release.
class LibraryVersion {
 public:
  explicit LibraryVersion(std::string_view text) : numbers_(numbers_in(text)) {}

  bool known() const { return !numbers_.empty(); }
  bool has(const Change& change) const { return !known() || numbers_ >= numbers_in(change.since); }

 private:
  Version numbers_;
};

}  // namespace gdr
