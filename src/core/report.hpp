#pragma once

#include <memory>

#include "base/version.hpp"
#include "gdr/check.hpp"

namespace gdr {

enum class Verdict { ready, likely_ready, not_ready, unknown };
constexpr auto names_of(Verdict /*unused*/) {
  return std::to_array<std::string_view>({"ready", "likely-ready", "not-ready", "unknown"});
}

struct CheckReport {
  const Check* check = nullptr;
  Status status = Status::skip;
  std::string summary;  // what it saw, if that is worth a line in a short report; for a skipped check, why
  std::string line;     // never empty, and agrees with the status: the check's title stands here only if it passed
};

struct Report {
  std::unique_ptr<Facts> facts;
  std::string source;
  std::string time;
  std::vector<CheckReport> checks;
  std::vector<Finding> findings;
  Verdict verdict = Verdict::unknown;
  std::optional<std::size_t> root_index;
  std::string summary;
  std::string caveat;  // why the verdict is only likely-ready, as a clause

  const Finding* root_cause() const { return root_index ? &findings.at(*root_index) : nullptr; }
  int exit_status() const;
};

Report diagnose(Node node, Trials trials, Policy policy);
Report diagnose(const Recording& recording, Policy policy);

// What the last line of a pass must add: a rail that is down, and a library that will not use GDR.
Strings caveats_of_a_pass(const Report& report);

}  // namespace gdr
