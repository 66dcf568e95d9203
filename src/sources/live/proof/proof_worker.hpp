#pragma once

#include "gdr/node.hpp"
#include "os/system.hpp"
#include "os/workers/channel.hpp"

namespace gdr {

// What a proof's worker knows when it starts.
struct ProofSetup {
  const Node& node;
  const Gpu* gpu = nullptr;  // null where only NICs are tried
  std::string instance;      // the UUID of a MIG instance, if one was given
  Seconds longest_wait;      // for one completion
  bool time_transfers = false;
};

// What it is told later. It starts CUDA while the parent still waits for NVML and libibverbs to settle this.
struct Assignment {
  bool use_gpu = false;
  Strings default_nics;  // these decide the verdict, and come first
  Strings other_nics;

  std::string line() const;
  static Assignment parse(std::string_view line);
};

// The live proof for one GPU. Without a GPU, or where CUDA fails, the NICs' half is still done. It tells
// the parent once, when its last transfer is over and only clean-up is left.
void run_proof(Channel& channel, const ProofSetup& setup);

}  // namespace gdr
