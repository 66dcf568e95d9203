#pragma once

#include "base/observed.hpp"
#include "base/text.hpp"

namespace gdr {

// A line of the kernel's log that a message rule knows. It is the latest of its kind for its device.
struct KernelLine {
  std::string text;
  std::string device;                   // the PCI address in it, which may lack its domain or its function; or empty
  std::int64_t seconds_after_boot = 0;  // negative where the log does not say
  std::int64_t count = 1;
  bool during_proof = false;

  bool names(std::string_view pci_address) const { return !device.empty() && contains(pci_address, device); }
};

// The text of a KernelLine that stands for the lines that were no records.
constexpr std::string_view unreadable_log_line = "(not a record of /dev/kmsg)";

using KernelLog = Observed<std::vector<KernelLine>>;

}  // namespace gdr
