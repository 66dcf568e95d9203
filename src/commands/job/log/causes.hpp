#pragma once

#include "commands/job/log/gpus.hpp"

namespace gdr {

// Why GPUs lack GDR, as far as the log says, and a note on sends that are copied by design.
std::vector<Finding> causes_in_log(const std::vector<HostInLog>& hosts);

}  // namespace gdr
