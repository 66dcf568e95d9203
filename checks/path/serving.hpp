#pragma once

#include "gdr/facts.hpp"

namespace gdr::checks {

// The PCI functions that carry the pair's traffic: the two devices, and the bridges from each up to the CPU.
Strings functions_serving(const Node& node, const Pair& pair);

// For a check of the bridges or links between devices: why it has none to look at, or empty.
std::string why_no_path_is_known(const Facts& facts);

}  // namespace gdr::checks
