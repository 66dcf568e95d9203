#pragma once

#include "gdr/base/algorithms.hpp"
#include "gdr/checks/facts.hpp"

namespace gdr {

struct CheckResult {
  std::vector<Finding> findings;
  std::string summary;        // what was seen, for the text report
  bool nothing_left = false;  // the checks that need this one have nothing to examine
  std::string skipped;        // why it does not apply

  // Findings that differ only in subjects and evidence become one.
  void add(Finding finding);
};

struct Check {
  std::string_view id;
  std::string_view area;  // its row in the text report
  std::string_view title;
  std::vector<std::string_view> needs;
  std::vector<Code> codes;
  void (*run)(const Facts&, CheckResult&);
};

// In the order in which they run.
const std::vector<Check>& registry();

}  // namespace gdr
