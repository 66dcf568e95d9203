#pragma once

#include "base/text.hpp"
#include "os/workers/channel.hpp"

namespace gdr {

// In a worker: reads the files side by side, and records each as soon as it is read. On mlx5 every read of a counter is
// a firmware command, so one after another they would take longer than the proof, and one that hangs would lose the
// rest.
void record_counters(Channel& channel, const std::string& sysroot, const std::vector<Recording::Question>& questions);

}  // namespace gdr
