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

}  // namespace gdr::files
