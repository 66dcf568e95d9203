#pragma once

#include "gdr/facts.hpp"

namespace gdr {

// Runs after all checks. It says where each NIC is that a finding sends a technician to.
void locate_nics(const Facts& facts, std::vector<Finding>& findings);

// The empty slots on these GPUs' switches, one of which held the card that is gone.
std::vector<Location> empty_slots_beside(const Node& node, const MissingRail& gap);

}  // namespace gdr
