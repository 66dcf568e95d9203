#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>

namespace gdr {

// An error counter, which accumulates from the moment that its driver was loaded.
struct Counter {
  std::string source;
  std::int64_t before = 0;            // as the run began
  std::optional<std::int64_t> after;  // once the proof had ended; only a live run has it

  std::int64_t latest() const { return after.value_or(before); }
  std::int64_t rise() const { return latest() > before ? latest() - before : 0; }
};

// By the name of the file in sysfs. A counter that could not be read is left out.
using Counters = std::map<std::string, Counter, std::less<>>;

}  // namespace gdr
