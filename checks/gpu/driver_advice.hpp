#pragma once

#include "checks/advice.hpp"

// Fixes that change the NVIDIA driver. They depend on how it came to the node: by packages, by DKMS, or in the GPU
// Operator's container.
namespace gdr::checks {

// False where the version is not known.
bool driver_is_older_than(const Node& node, int branch);
// "570" for driver 570.124.06, and a placeholder where the version is not known.
std::string driver_branch(const Node& node);
// The GPU Operator runs the driver, so the host needs and should get no NVIDIA packages.
bool driver_runs_in_container(const Node& node);

// Why the libraries on this process's path say nothing about those of jobs. Empty where they are to be judged.
std::string why_libraries_are_not_judged(const Node& node);

// Asks for one of the GPU Operator's Helm values, such as "driver.rdma.enabled=true".
Strings set_operator_value(std::string_view assignment);
// Replaces the proprietary module with the open one of the same branch.
Strings install_open_driver(const Node& node);
// Builds the modules for a kernel that has none.
Strings build_driver(const Node& node, const std::string& kernel);
// Builds them again for a kernel that has some. If that fails, the old ones stay.
Strings rebuild_driver(const Node& node, const std::string& kernel);

}  // namespace gdr::checks
