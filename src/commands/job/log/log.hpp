#pragma once

#include "commands/explain/explain.hpp"
#include "commands/job/report.hpp"

namespace gdr {

// What a log shows of its job.
SeenJob job_in_log(const Explanation& log);

}  // namespace gdr
