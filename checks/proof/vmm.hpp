#pragma once

#include "gdr/facts.hpp"

namespace gdr::checks {

// Why memory from cuMemCreate did not reach the NIC by a route on which plain memory registered. Wrong bytes are
// another check's finding, and do not count here.
std::optional<Evidence> vmm_failure(const Facts& facts, const Pair& pair, Route route);

}  // namespace gdr::checks
