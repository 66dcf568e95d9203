#pragma once

#include "os/drivers/cuda.hpp"
#include "sources/live/libraries/libraries.hpp"

namespace gdr {

// Starts CUDA for a library's worker, and records under one step how far the library gets.
class GpuAttempt {
 public:
  GpuAttempt(Channel& channel, const LibraryTask& task, std::string_view step)
      : channel_(channel), task_(task), key_(library_key(step, task.gpu.pci)) {}

  // Calls `work` with the GPU's context current. A CallFailed is recorded. Returns true if bytes were compared.
  bool run(const std::function<void(GpuMemory&)>& work) {
    try {
      device_.emplace(channel_, task_.gpu, task_.instance);
      context_ = device_->make_context();
      memory_.emplace(*device_, GpuMemory::Allocator::plain);
      attempt_.has_context = true;
      channel_.record(key_, attempt_);
      work(*memory_);
    } catch (const CallFailed& failure) {
      attempt_.failure = failure.result;
      channel_.record(key_, attempt_);
    }
    return attempt_.compared;
  }

  void note_comparison(std::int64_t wrong_bytes) {
    attempt_.wrong_bytes = wrong_bytes;
    attempt_.compared = true;
    channel_.record(key_, attempt_);
  }

  const DriverLibrary& cuda() const { return device_->library(); }

 private:
  Channel& channel_;
  const LibraryTask& task_;
  TrialKey key_;
  LibraryAttempt attempt_;
  std::optional<CudaDevice> device_;
  Release context_;
  std::optional<GpuMemory> memory_;
};

}  // namespace gdr
