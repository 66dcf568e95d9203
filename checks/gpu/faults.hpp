#pragma once

#include "gdr/checks/facts.hpp"

namespace gdr::checks {

// The first call on this GPU that gave an error from which a GPU does not recover.
std::optional<CallResult> fatal_result(const Facts& facts, const Gpu& gpu);
// It came from CUDA's Multi-Process Service, and so is no fault of the node.
bool is_mps_result(const CallResult& result);
// NVML shows a job on it, whether or not the run probed it all the same.
bool shows_a_job(const Facts& facts, const Gpu& gpu);

}  // namespace gdr::checks
