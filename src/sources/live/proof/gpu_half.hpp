#pragma once

#include <mutex>

#include "os/drivers/cuda.hpp"

namespace gdr {

// CUDA's half of the proof for one GPU. Its first failure is recorded, and ends it; nothing is thrown.
class GpuHalf {
 public:
  // Starts CUDA, and makes no context yet.
  GpuHalf(Channel& channel, const Gpu& gpu, const std::string& instance);

  // These are for the thread that will destroy this.
  void allocate();
  void allocate_vmm();

  // `use` is not called where there is no such memory, or after a failure. Several threads may call these at once.
  void with_memory(const std::function<void(Memory&)>& use);
  void with_vmm_memory(const std::function<void(Memory&)>& use);

  // The driver refuses it for a MIG instance, and CUDA has it from 12.8.
  bool may_export_with_pcie_mapping() const;

 private:
  void run_step(const Task& step);
  bool has_failed();
  TrialKey key(Step step) const { return {.step = step, .gpu = pci_}; }

  Channel& channel_;
  std::string pci_;
  bool is_instance_;
  std::mutex failing_;
  CudaTrial trial_;
  std::optional<CudaDevice> device_;
  Release context_;
  std::optional<GpuMemory> memory_;
  bool vmm_tried_ = false;
  std::optional<GpuMemory> vmm_memory_;
};

}  // namespace gdr
