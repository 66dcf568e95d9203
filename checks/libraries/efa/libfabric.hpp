#pragma once

#include "gdr/facts.hpp"

// libfabric's switches, which bind MPI and, on EFA, NCCL.
namespace gdr::checks {

bool uses_efa(const Facts& facts);
// The setting that keeps libfabric away from GPU memory, if any. Its own check reports it.
std::optional<Setting> libfabric_gpu_off(const Facts& facts);
std::optional<Setting> libfabric_dmabuf_off(const Node& node);

}  // namespace gdr::checks
