#pragma once

#include <optional>
#include <string>

#include "checks/path/pci.hpp"

// What libpci is asked about a ticket's files, and about this node's devices.
namespace gdr::files {

struct DecodedConfig {
  bool all_ones = false;
  int vendor = 0;
  int device = 0;
  int pci_class = 0;
  std::optional<std::pair<int, int>> buses;  // behind a bridge
  bool is_root_port = false;
  Link link;
  Link max_link;
  Observed<int> acs_control;
};

// Takes the rows of one function's hex dump, of which there are at least four. Empty without libpci.
std::optional<DecodedConfig> decode_config_dump(const Strings& rows);

// These two know the names in pci.ids. Without libpci or that file, they know none.
// Empty where the device is not known. udev's database may know one that pci.ids lacks, and is slow to search.
std::string pci_device_name(int vendor, int device, bool asks_udev = false);
// The device whose name is the longest that the text ends with, or 0.
int pci_device_at_end_of(int vendor, std::string_view text);

}  // namespace gdr::files
