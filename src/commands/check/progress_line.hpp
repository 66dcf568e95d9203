#pragma once

#include "os/system.hpp"

namespace gdr {

// Says what a run is waiting for, once it has passed a second, and only where standard error is a terminal.
// The line is wiped at the end.
class ProgressLine {
 public:
  explicit ProgressLine(Clock::time_point start);
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  void update(const std::string& awaited);

 private:
  void show(const std::string& line);

  Clock::time_point start_;
  bool on_terminal_;
  std::string shown_;
};

}  // namespace gdr
