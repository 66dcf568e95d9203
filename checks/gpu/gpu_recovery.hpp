#pragma once

#include "checks/kernel_log/kernel_line.hpp"
#include "checks/logs/meanings.hpp"

// Whether the kernel's log shows that a GPU still waits for a reset or a reboot.
namespace gdr {

constexpr std::string_view driver_was_loaded = "NVRM: loading NVIDIA";
// The driver logs nothing when a GPU is reset, so whoever resets one writes this and its PCI address into the log.
constexpr std::string_view reset_note = "gdr-doctor: reset ";

// Whether the line says that the driver was loaded, that a GPU needs no recovery any more, or that it was reset.
bool tells_of_recovery(std::string_view text);

struct UnmetRequest {
  KernelLine line;
  Meaning meaning;
  bool is_summary = false;  // Xid 154, which says what to do about another Xid, possibly another GPU's
};

// The GPU's Xids that ask for a remedy and that no later line answers, the latest first.
std::vector<UnmetRequest> unmet_requests(const KernelLog& log, std::string_view gpu_address);

}  // namespace gdr
