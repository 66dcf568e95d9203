#pragma once

#include <map>
#include <set>

#include "base/algorithms.hpp"
#include "gdr/facts.hpp"

namespace gdr {

namespace fabric {
class RunFacts;
}

struct CheckResult {
  std::vector<Finding> findings;
  std::string summary;        // what was seen, for the text report
  bool nothing_left = false;  // the checks that need this one have nothing to examine
  std::string skipped;        // why it does not apply

  // Findings with the same code, status and message become one, with the subjects, evidence and steps of all.
  void add(Finding finding);

 private:
  // Merging stays quick with thousands of NICs.
  struct Merged {
    std::size_t index = 0;  // in `findings`
    std::set<Subject> subjects;
  };
  std::map<std::tuple<Code, Status, std::string>, Merged> merged_;
};

struct Check {
  std::string_view id;
  std::string_view area;  // its row in the text report
  std::string_view title;
  std::vector<std::string_view> needs;
  std::vector<Code> codes;  // all that it can report
  void (*run)(const Facts&, CheckResult&);
  bool tries_host_memory = false;
  void (*run_between_hosts)(fabric::RunFacts&) = nullptr;  // for `fabric`, in place of `run`

  // Otherwise its findings hold for a run on host memory too.
  bool needs_gpu() const { return !tries_host_memory && !is_one_of(area, {"nics", "memlock"}); }
};

// In the order in which they run.
const std::vector<Check>& registry();

// Runs after all checks. It quotes each line of the kernel's log on the findings that it explains, and adds
// kernel-log-errors for the faults of devices in scope that no finding accounts for.
void weigh_kernel_log(const Facts& facts, std::vector<Finding>& findings);

// Runs after all checks. It says where each NIC is that a finding sends a technician to.
void locate_nics(const Facts& facts, std::vector<Finding>& findings);

}  // namespace gdr
