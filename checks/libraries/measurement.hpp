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

// What a library did on one GPU, beside what was predicted. The library fills in the rest, and picks the result.
struct SeenRun {
  const Facts& facts;
  const Library& library;
  const Gpu& gpu;
  const GdrUse& predicted;

  LibraryAttempt attempt;
  LibraryRun summary;              // without its GPU and its answer
  std::string quoted_error;        // its first, or empty
  std::string hint;                // a sentence that ends each finding's message, or empty
  std::vector<Evidence> evidence;  // for each finding, after the library's file

  std::optional<std::string> recorded(std::string_view step) const {
    return facts.trials.libraries.find(step, gpu.pci);
  }
  std::optional<LibraryInterruption> interruption() const;
  // A clause, such as "it crashed in ucp_init".
  std::string what_stopped_it() const;

  // For a GPU on which nothing was recorded.
  RunResult not_started() const;
  RunResult with_answer(const GdrUse& use, const std::vector<Finding>& findings = {}) const;
  RunResult wrong_bytes() const;
  // The prediction gives the reason and the findings, if it agrees. Else a finding reports the deed, with these steps.
  RunResult without_gdr(UsesGdr uses_gdr, const std::string& deed, const Strings& steps) const;
  // For a run that chose GDR and did not end.
  RunResult unfinished(const std::string& choice) const;
};

bool was_to_be_run(const Facts& facts, std::string_view library);
// The answer in which each GPU's run replaces its prediction. `predictions` follow the plan's GPUs.
Consumer measure(const Facts& facts, std::string_view name, const std::vector<GdrUse>& predictions,
                 RunResult (*judge)(SeenRun));

// Puts the measured line and findings into the result of the run's check.
void report_runs(const Facts& facts, std::string_view library, CheckResult& out);

}  // namespace gdr::checks
