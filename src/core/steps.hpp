#pragma once

#include "core/report.hpp"

// The steps of diagnose(), in their order, after the checks have run.
namespace gdr {

// Turns an unmet --require into a finding that fails.
void apply_requirements(Report& report);
// Hands the findings to the judge, with what the node's facts support.
void judge_node(Report& report);
// Gives the root cause the whole of its fix, and the other way out.
void complete_fixes(Report& report);

// The check under which gaps in the proof are reported.
constexpr const char* proof_check = "proof.transfer";

}  // namespace gdr
