#pragma once

#include "sources/files/bus.hpp"

namespace gdr::files {

// No real function is in this PCI domain. It gives addresses to devices of which the files show none.
constexpr std::string_view stand_in_domain = "ffff";

struct JoinedDevices {
  Strings matrix_gpus;    // the addresses of the matrix's GPUs, in its order; empty where it cannot be used
  bool is_whole = false;  // no RDMA device is left out
  bool by_guess = false;  // a name was matched to its card by order, or not at all
  bool has_stand_ins = false;
};

// lspci knows cards by address, and the RDMA tools and nvidia-smi know them by name. This gives each name its address,
// and makes a device of each card that has no name. What it assumes goes into the notes.
JoinedDevices join_devices(Shown& shown, const Folders& folders);

}  // namespace gdr::files
