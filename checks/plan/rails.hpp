#pragma once

#include "checks/plan/plan.hpp"

namespace gdr {

// One NIC for each physical function: that function itself, or a virtual one where the job's settings name it or only
// that can be tried.
Nics one_per_uplink(const Node& node, const Plan& plan);
// Of these, the ones that jobs are expected to use.
Nics find_rails(const Node& node, const Nics& nics);
std::vector<Nics> sort_into_twins(const Node& node, const Nics& rails);
std::vector<MissingRail> find_missing_rails(const Node& node, const Nics& rails);

// A virtual function has ids and a link of its own, which say nothing about its card.
const PciFunction& card_function(const Node& node, const Nic& nic);

}  // namespace gdr
