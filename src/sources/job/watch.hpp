#pragma once

#include "checks/job/observed.hpp"
#include "os/system.hpp"

namespace gdr {

struct WatchOrder {
  Strings command;
  Environment environment;
  // Is called in a process of its own: whenever the job's calls have settled, and once more at the end.
  std::function<void(const ObservedJob&)> report;
  Seconds patience{};          // for the last report
  bool shares_output = false;  // otherwise what `report` prints goes to standard error
};

// Runs the command with the watcher in each of its processes, and ends as the command ended.
[[noreturn]] void watch_command(const WatchOrder& order);

}  // namespace gdr
