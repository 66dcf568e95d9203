#pragma once

#include "commands/fleet/coverage.hpp"
#include "commands/fleet/outliers.hpp"

// Which of one node's reports count.
namespace gdr {

struct FleetReport : FleetNode {
  const Coverage* coverage = nullptr;
  bool dated_ahead = false;  // its clock was wrong, so it may be older or newer than the others
};
using FleetReports = std::vector<const FleetReport*>;

// Those that no later report replaces by having looked at no less. The latest comes first.
FleetReports standing_reports(FleetReports reports);

// The one whose verdict is the node's: the worst, if one is not-ready or unknown; else the fullest that is not stale.
const FleetReport& deciding_report(const FleetReports& standing);

// Higher is worse.
int severity(Verdict verdict);

}  // namespace gdr
