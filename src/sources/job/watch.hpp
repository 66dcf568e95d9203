#pragma once

#include "checks/job/observed.hpp"
#include "os/system.hpp"

namespace gdr {

// Runs the command with the watcher in each of its processes, and ends as the command ended.
// `report` is called in a process of its own: whenever the job's calls have settled, and once more at the end, for
// which it has `patience`. What it prints goes to standard error, unless it shares the job's output.
[[noreturn]] void watch_command(const Strings& command, const Environment& environment,
                                const std::function<void(const ObservedJob&)>& report, Seconds patience,
                                bool shares_output);

}  // namespace gdr
