#pragma once

#include "checks/plan/plan.hpp"

namespace gdr::checks {

// The PCI functions that carry the pair's traffic: the two devices, and the bridges from each up to the CPU.
Strings functions_serving(const Node& node, const Pair& pair);

}  // namespace gdr::checks
