#pragma once

#include "checks/plan/plan.hpp"

// The parts of make_plan.
namespace gdr {

// Fill in the plan's devices, from the policy and from what this process was given.
void choose_gpus(const Node& node, const Trials& trials, const Policy& policy, Plan& plan);
void choose_nics(const Node& node, const Trials& trials, const Policy& policy, Plan& plan);

// One NIC for each physical function: that function itself, or a virtual one where the job's settings name it or only
// that can be tried.
Nics one_per_uplink(const Node& node, const Plan& plan);
// Of these, the ones that jobs are expected to use.
Nics find_rails(const Node& node, const Nics& nics);
std::vector<Nics> sort_into_twins(const Node& node, const Nics& rails);
std::vector<MissingRail> find_missing_rails(const Node& node, const Nics& rails);

// A virtual function has ids and a link of its own, which say nothing about its card.
const PciFunction& card_function(const Node& node, const Nic& nic);

// A bay is the PCIe switches below one root port, where they hold a GPU. Servers repeat one bay several times. All that
// is on no such switch, as everything is in most virtual machines, counts as one more bay, with an empty name.
using Bays = std::map<std::string, Gpus>;  // by name; a bay without a GPU is not listed
Bays find_bays(const Node& node);
// The name of the bay that holds the function at this address.
std::string bay_of(const Node& node, const Bays& bays, std::string_view address);

}  // namespace gdr
