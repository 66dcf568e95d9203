#pragma once

#include <memory>

#include "base/version.hpp"
#include "core/judge.hpp"
#include "gdr/check.hpp"

namespace gdr {

struct CheckReport {
  const Check* check = nullptr;
  Status status = Status::skip;
  std::string summary;  // what it saw, if that is worth a line in a short report; for a skipped check, why
  std::string line;     // never empty, and agrees with the status: the check's title stands here only if it passed
};

// The ruling on one node, with all that it rests on.
struct Report : Ruling {
  std::shared_ptr<Facts> facts;
  std::string source;
  std::string time;
  std::vector<CheckReport> checks;
  std::string why_only_likely;  // as a clause
  // Only where a ticket's files were judged: what could not be read or was assumed, and the commands to ask for.
  Strings notes;
  Strings ask_for;
};

// Compares a node with a good one. It is given the report on the node by itself.
using FindShortfalls = std::function<std::vector<Finding>(const Report& alone)>;

Report diagnose(Node node, Trials trials, Policy policy, const FindShortfalls& find_shortfalls = {});
Report diagnose(const Recording& recording, Policy policy, const FindShortfalls& find_shortfalls = {});

// The steps of diagnose(), in their order, after the checks have run.

// Adds what the comparison with a good node found. Where the node's own finding says the same, that one fails instead,
// since it has the better words and the fix.
void add_shortfalls(std::vector<Finding>& findings, const std::vector<Finding>& shortfalls);
// Turns an unmet --require into a finding that fails.
void apply_requirements(Report& report);
// Hands the findings to the judge, with what the node's facts support.
void judge_node(Report& report);
// Gives the root cause the whole of its fix, and the other way out.
void complete_fixes(Report& report);

// The check under which gaps in the proof are reported.
constexpr const char* proof_check = "proof.transfer";
// The check under which a node's differences from a good one are reported.
constexpr const char* like_check = "site.like";

}  // namespace gdr
