#pragma once

#include "system/drivers/connection.hpp"
#include "system/drivers/cuda.hpp"

namespace gdr {

// How long a worker waits for a completion. Late is not lost; but once one has not come, the next wait is shorter, so
// that the remaining pairs get their turn.
struct Patience {
  Seconds full;
  bool stalled_before = false;

  Seconds now() const { return stalled_before ? full / 4 : full; }
};

// The experiments on one NIC, each recorded as soon as it is done. Only CUDA's failures are thrown.
class PairProof {
 public:
  // Opens the NIC and runs the control on host memory.
  PairProof(Channel& channel, Verbs& verbs, std::string gpu, const Nic& nic, Patience& patience);

  void prove(GpuMemory& memory);
  void register_vmm(GpuMemory& memory);
  void time_transfers(GpuMemory& memory);
  const Nic& nic() const { return nic_; }

 private:
  void run_control();
  Region register_by(Route route, GpuMemory& memory, std::size_t size);
  Attempt exercise(const SelfAddress& address, Memory& memory, const Region& region, const std::string& step);
  template <class Record>
  void record(std::string_view step, const Record& result) {
    channel_.record(trial_key::pair(gpu_, nic_.name, step), result);
  }

  Channel& channel_;
  std::string gpu_;
  const Nic& nic_;
  Patience& patience_;
  std::optional<Adapter> adapter_;
  std::optional<SelfAddress> address_;  // the one on which the control passed
  PerRoute<Attempt> attempts_;
};

// Mb/s of repeated writes, or nothing if one fails.
std::optional<std::int64_t> measure_rate(Connection& connection, const Region& from, const Region& to, std::size_t size,
                                         Seconds patience);

}  // namespace gdr
