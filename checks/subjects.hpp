#pragma once

#include "gdr/codes.hpp"

namespace gdr {

// The parts of the catalogue.
std::span<const CodeEntry> gpu_codes();
std::span<const CodeEntry> nic_codes();
std::span<const CodeEntry> route_codes();
std::span<const CodeEntry> proof_codes();
std::span<const CodeEntry> path_codes();
std::span<const CodeEntry> library_codes();
std::span<const CodeEntry> fabric_codes();
std::span<const CodeEntry> baseline_codes();
std::span<const CodeEntry> log_codes();
std::span<const CodeEntry> worker_codes();

}  // namespace gdr
