#pragma once

#include <string_view>

#include "base/numbers.hpp"

namespace gdr {

// A row in a library's table of versions. The manual has the same rows.
struct Change {
  std::string_view since;  // the first version that has it
  std::string_view what;
};

struct Facts;

// A known fault of some versions of a library.
struct Defect {
  std::string_view since;
  std::string_view mended_in;
  std::string_view what;  // a sentence that names the library and both versions
  std::string_view source;
  bool (*fits)(const Facts&) = nullptr;  // it can strike on this node
};

// One version of a library. An empty text stands for its current release.
class LibraryVersion {
 public:
  explicit LibraryVersion(std::string_view text) : numbers_(numbers_in(text)) {}

  bool known() const { return !numbers_.empty(); }
  bool has(const Change& change) const { return !known() || numbers_ >= numbers_in(change.since); }
  bool has(const Defect& defect) const {
    return known() && numbers_ >= numbers_in(defect.since) && numbers_ < numbers_in(defect.mended_in);
  }

 private:
  Version numbers_;
};

}  // namespace gdr
