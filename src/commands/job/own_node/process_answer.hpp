#pragma once

#include "checks/job/causes.hpp"
#include "commands/job/report.hpp"

namespace gdr {

struct GpuAnswer {
  std::string pci;  // empty where the calls do not show which GPU it is
  JobAnswer uses_gdr = JobAnswer::unknown;
  Strings nics;
  Strings routes;
};

struct ProcessAnswer {
  JobAnswer uses_gdr = JobAnswer::unknown;
  std::vector<GpuAnswer> gpus;
  std::vector<Finding> findings;
};

// Whether one process uses GDR, and if not, why. Only its own calls can make the answer `yes`.
ProcessAnswer answer_for_process(const ObservedProcess& process, const Conduct& conduct, const checks::NodeView& view,
                                 ObservedJob::Vantage vantage);

}  // namespace gdr
