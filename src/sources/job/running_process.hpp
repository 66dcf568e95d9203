#pragma once

#include "checks/job/observed.hpp"

// What /proc shows of other processes. Nothing here signals, stops or traces one.
namespace gdr {

// The process and its descendants, each after its parent.
std::vector<int> process_tree(int pid);
// A GPU's or an RDMA NIC's device.
bool has_devices_open(int pid);
// It runs the same program as its parent, as after a fork, and so may only have inherited its devices.
bool is_copy_of_parent(int pid);
// As a clause.
std::string why_process_is_unwatched(int pid);

// The process and those of its descendants that have a GPU or RDMA library or device. Throws a Refusal where there is
// no such process.
ObservedJob look_from_outside(int pid);
// The folder that is / to the process. Empty where that is this process's own.
std::string root_folder_of(int pid);

}  // namespace gdr
