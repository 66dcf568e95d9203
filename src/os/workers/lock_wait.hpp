#pragma once

#include "os/workers/gpu_lock.hpp"
#include "os/workers/supervisor.hpp"

namespace gdr {

// The wait for one GPU's lock. It ends in time for a probe to run, or with an interruption that says who holds it.
class LockWait {
 public:
  enum class Result { acquired, waiting, given_up };

  LockWait(GpuLock& lock, std::string pci) : lock_(lock), pci_(std::move(pci)) {}

  // Never blocks; call it again while it says `waiting`.
  Result poll(Supervisor& supervisor);

 private:
  GpuLock& lock_;
  std::string pci_;
  std::optional<Clock::time_point> orphan_seen_;
};

}  // namespace gdr
