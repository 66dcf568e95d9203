#pragma once

#include "gdr/facts.hpp"

namespace gdr {

// The line, and when it came.
Evidence quote_of(const KernelLine& line);

// Runs after all checks. It quotes each line of the kernel's log on the findings that it explains, and adds
// kernel-log-errors for the faults of devices in scope that no finding accounts for.
void weigh_kernel_log(const Facts& facts, std::vector<Finding>& findings);

}  // namespace gdr
