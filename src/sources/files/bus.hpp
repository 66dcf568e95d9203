#pragma once

#include "checks/path/pci.hpp"
#include "sources/files/pci_library.hpp"
#include "sources/files/shown.hpp"

// Completes the PCI functions from one another, once all files are read.
namespace gdr::files {

// Gives ids to the functions that have only names, and adds those that only the driver's files and the log show.
void identify_functions(Shown& shown);

// By address: the function's folder in sysfs, where the files show the bridges above it.
using Folders = std::map<std::string, std::string>;
// Also gives each function the NUMA node of its root bus.
Folders place_functions(Shown& shown);

// The line that shows that this is a virtual machine, if any does.
Stated sign_of_hypervisor(const Shown& shown, const Folders& folders);

// The model in a function's name, without its vendor; or empty.
std::string model_in_name(const ShownFunction& function);
bool is_nvidia_gpu(const ShownFunction& function);
// In the order in which nvidia-smi numbers them.
Strings nvidia_gpus(const Shown& shown);

// No real function is in this PCI domain. It gives addresses to devices of which the files show none.
constexpr std::string_view stand_in_domain = "ffff";

struct JoinedDevices {
  Strings matrix_gpus;    // the addresses of the matrix's GPUs, in its order; empty where it cannot be used
  bool is_whole = false;  // no RDMA device is left out
  bool by_guess = false;  // a name was matched to its card by order, or not at all
};

// lspci knows cards by address, and the RDMA tools and nvidia-smi know them by name. This gives each name its address,
// and makes a device of each card that has no name. What it assumes goes into the notes.
JoinedDevices join_devices(Shown& shown, const Folders& folders);

}  // namespace gdr::files
