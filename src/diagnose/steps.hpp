#pragma once

#include "gdr/diagnose/report.hpp"

// The steps of diagnose(), after the checks have run.
namespace gdr {

// --require, --ignore and --fail.
void apply_policy(Report& report);
void decide_verdict(Report& report);
std::string summarise(const Report& report);

}  // namespace gdr
