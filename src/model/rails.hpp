#pragma once

#include "gdr/model/plan.hpp"

namespace gdr {

// One NIC for each physical function: that function itself, or a virtual one where only that can be tried.
Nics one_per_uplink(const Plan& plan);
// Of these, the ones that jobs are expected to use.
Nics find_rails(const Node& node, const Nics& nics);
std::vector<Nics> sort_into_twins(const Node& node, const Nics& rails);

}  // namespace gdr
