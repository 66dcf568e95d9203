#pragma once

#include "commands/job/report.hpp"
#include "core/pages/page.hpp"

namespace gdr {

// The NICs that each process has open and, with -v, its calls.
void print_processes(Page& page, const std::vector<JobProcess>& processes, const Style& style);

}  // namespace gdr
