#pragma once

#include <memory>

#include "gdr/checks/check.hpp"

namespace gdr {

enum class Verdict { ready, likely_ready, not_ready, unknown };
constexpr auto names_of(Verdict /*unused*/) {
  return std::to_array<std::string_view>({"ready", "likely-ready", "not-ready", "unknown"});
}

struct CheckReport {
  const Check* check = nullptr;
  Status status = Status::skip;
  std::string summary;  // for a skipped check, why
};

struct Report {
  std::unique_ptr<Facts> facts;
  std::string source, time;
  std::vector<CheckReport> checks;
  std::vector<Finding> findings;
  Verdict verdict = Verdict::unknown;
  std::optional<std::size_t> root_index;
  std::string summary;

  const Finding* root_cause() const { return root_index ? &findings.at(*root_index) : nullptr; }
  int exit_status() const;
};

Report diagnose(Node node, Trials trials, Policy policy);
Report diagnose(const Recording& recording, Policy policy);

std::string_view tool_version();

}  // namespace gdr
