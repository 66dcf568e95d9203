#pragma once

#include "gdr/facts.hpp"

// What several formats say of a GPU.
namespace gdr {

// "GPU3", as nvidia-smi numbers it for this process.
inline std::string gpu_tag(const Facts& facts, const Gpu& gpu) {
  const auto& indexed = facts.plan.indexed_gpus;
  const auto place = static_cast<std::size_t>(std::ranges::find(indexed, &gpu) - indexed.begin());
  return say("GPU{}", place < indexed.size() ? place : gpu.index);
}

// /proc does not show it for a GPU that the driver has not started, and NVML does.
inline std::string vbios_of(const Facts& facts, const Gpu& gpu) {
  return gpu.vbios.empty() ? facts.trials.gpu(gpu.pci).state.vbios : gpu.vbios;
}

}  // namespace gdr
