#pragma once

#include "core/report.hpp"

// The steps of diagnose(), in their order, after the checks have run.
namespace gdr {

// --require, --ignore and --fail.
void apply_policy(Report& report);
void decide_verdict(Report& report);
// Gives each finding its whole fix, and the root cause the other way out.
void complete_fixes(Report& report);
std::string summarise(const Report& report);

// The check under which gaps in the proof are reported.
constexpr const char* proof_check = "proof.transfer";

}  // namespace gdr
