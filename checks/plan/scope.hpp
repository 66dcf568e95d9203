#pragma once

#include "checks/plan/plan.hpp"

namespace gdr {

// Fill in the plan's devices, from the policy and from what this process was given.
void choose_gpus(const Node& node, const Trials& trials, const Policy& policy, Plan& plan);
void choose_nics(const Node& node, const Trials& trials, const Policy& policy, Plan& plan);

}  // namespace gdr
