#pragma once

#include "checks/libraries/gdr_use.hpp"

// What the runs of a real library under --prove add up to.
namespace gdr::checks {

// One GPU's run.
struct RunResult {
  std::string obstacle;  // why there is no result; the rest is then unused
  GdrUse use;
  LibraryRun run;
  std::vector<Finding> findings;
};
using JudgeRun = std::function<RunResult(const Gpu& gpu, const GdrUse& predicted)>;

bool was_to_be_run(const Facts& facts, std::string_view library);
// The answer in which each GPU's run replaces its prediction. `predictions` follow the plan's GPUs.
Consumer measure(const Facts& facts, std::string_view title, const std::vector<GdrUse>& predictions,
                 const JudgeRun& judge);
// For a GPU on which nothing was recorded.
std::string why_not_started(const Facts& facts, std::string_view library, const Gpu& gpu);

// For a run without GDR: the prediction gives the reason and the findings, if it agrees. Else `unexplained` is added to
// the findings, with the reason before its message.
GdrUse seen_without_gdr(const Facts& facts, const GdrUse& seen, const GdrUse& predicted, Finding unexplained,
                        std::vector<Finding>& findings);
// For a run that chose GDR and did not end.
GdrUse seen_unfinished(const std::string& reason, const GdrUse& predicted);

// Puts the measured line and findings into the result of the run's check.
void report_runs(const Facts& facts, std::string_view library, CheckResult& out);

}  // namespace gdr::checks
