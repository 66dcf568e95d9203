#pragma once

#include <atomic>

#include "base/sizes.hpp"
#include "checks/path/pci.hpp"
#include "sources/live/proof/loopback.hpp"

namespace gdr {

// How long a worker waits for a completion. Once one has not come, the waits on all its NICs are shorter, so that the
// remaining experiments get their turn.
struct Patience {
  Seconds longest;
  std::atomic<bool> stalled_before = false;
};

// The experiments on one GPU and one NIC, each recorded as soon as it is done. The control on host memory comes first.
// Only CUDA's failures are thrown, as CallFailed.
class PairProof {
 public:
  // Small, so that a low memlock limit does not hide the real answer.
  static constexpr std::size_t proof_size = 64 * KiB;
  static constexpr std::size_t timing_size = 512 * KiB;

  PairProof(Channel& channel, std::string gpu, const Nic& nic, std::unique_ptr<Adapter> adapter, Patience& patience);

  void run_control();
  // After this, Data Direct is tried too if that function belongs to the NIC.
  void look_for_side_device(const PciFunction& on_gpu_switch);
  // Tries each route: registers the buffer and, if the control passed, moves it both ways. It has `proof_size` bytes.
  void prove(const Buffer& gpu);
  // The same for memory from cuMemCreate, as far as plain memory got on each route.
  void prove_vmm(const Buffer& gpu);
  void time_transfers(Memory& gpu);

 private:
  Attempt find_working_path(const Registered& other);
  Attempt try_route(Step step, Route route, const Buffer& gpu);
  Attempt move_both_ways(const Registered& gpu, const TrialKey& key);
  Attempt move(const Registered& from, const Registered& to);
  Registered register_host(HostMemory& memory, Ordering ordering);
  Seconds patience() const;
  TrialKey key(Step step, Route route = Route::dmabuf) const;

  Channel& channel_;
  std::string gpu_;
  const Nic& nic_;
  Patience& patience_;
  Seconds longest_wait_;
  std::unique_ptr<Adapter> adapter_;
  HostMemory staging_memory_{proof_size};
  std::optional<Registered> staging_;
  std::optional<Loopback> loopback_;
  bool control_passed_ = false;
  SideDevice side_device_;
  PerRoute<Attempt> plain_;
};

}  // namespace gdr
