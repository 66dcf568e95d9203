#pragma once

#include "commands/fleet/coverage.hpp"
#include "commands/fleet/inventory.hpp"

// What a fleet keeps of each report and of each node.
namespace gdr {

// A node's inventory as a fleet keeps it: equal devices are stored once, and so are equal profiles.
struct Profile {
  std::string hardware;
  std::vector<Fact> facts;
  Devices gpus;
  Devices nics;

  auto operator<=>(const Profile&) const = default;
};

struct FleetNode : FleetSummary::Member {
  std::size_t place = 0;  // in the summary's list of nodes
  const Profile* profile = nullptr;
  std::vector<double> bandwidths;  // as bandwidths_of gives them
  bool timed_all_pairs = false;
};

struct FleetReport : FleetNode {
  const Coverage* coverage = nullptr;
  bool dated_ahead = false;  // its clock was wrong, so it may be older or newer than the others
};
using FleetReports = std::vector<const FleetReport*>;

// Of one node's reports, those that no later one replaces by having looked at no less. The latest comes first.
FleetReports standing_reports(FleetReports reports);

// The one whose verdict is the node's: the worst, if one is not-ready or unknown; else the fullest that is not stale.
const FleetReport& deciding_report(const FleetReports& standing);

// Among like hardware, and slot by slot: each value that is rarer than the commonest, each device that is absent, and
// each NIC that is much slower than the median.
std::vector<FleetSummary::Outlier> find_outliers(const std::vector<FleetNode>& nodes);

}  // namespace gdr
