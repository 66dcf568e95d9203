#pragma once

#include "commands/fleet/inventory.hpp"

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

// Among like hardware, and slot by slot: each value that is rarer than the commonest, each device that is absent, and
// each NIC that is much slower than the median.
std::vector<FleetSummary::Outlier> find_outliers(const std::vector<const FleetNode*>& nodes);

}  // namespace gdr
