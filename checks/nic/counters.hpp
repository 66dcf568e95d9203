#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>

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

// An error counter that is read, and when it is too high. docs/rails.md gives the source of each figure.
struct CounterLimit {
  std::string_view file;
  std::string_view meaning;  // what it counts, in the singular
  std::int64_t total = 0;    // in `days`, or since boot where that is less time or not known
  int days = 0;              // 0 where the total counts however long the node has been up
  std::int64_t rise = 0;     // during one run
  std::int64_t ceiling = 0;  // where the counter stops, and so no longer gives a rate
};

// Only errors of the link itself. Congestion and discards depend on the jobs, and say nothing about the cable.
inline constexpr auto port_counter_limits = std::to_array<CounterLimit>({
    {.file = "link_downed", .meaning = "link drop", .total = 20, .days = 30, .rise = 1, .ceiling = 255},
    {.file = "link_error_recovery", .meaning = "link retraining", .total = 100, .days = 30, .rise = 1, .ceiling = 255},
    {.file = "symbol_error", .meaning = "symbol error", .total = 1000, .days = 1, .rise = 1, .ceiling = 65535},
    {.file = "port_rcv_errors", .meaning = "damaged packet", .total = 1000, .days = 1, .rise = 1, .ceiling = 65535},
    {.file = "local_link_integrity_errors", .meaning = "link integrity error", .total = 10, .rise = 1},
    {.file = "excessive_buffer_overrun_errors", .meaning = "buffer overrun", .total = 10, .rise = 1},
});

inline constexpr auto pcie_counter_limits = std::to_array<CounterLimit>({
    {.file = "aer_dev_correctable", .meaning = "corrected error", .total = 1000, .days = 1, .rise = 10},
    {.file = "aer_dev_nonfatal", .meaning = "uncorrected error", .total = 100, .days = 30, .rise = 1},
    {.file = "aer_dev_fatal", .meaning = "fatal error", .total = 1, .rise = 1},
});

}  // namespace gdr
