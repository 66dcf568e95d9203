#pragma once

#include "gdr/model/node.hpp"
#include "gdr/system/system.hpp"
#include "system/workers/channel.hpp"

namespace gdr {

// What a worker is to do. It starts CUDA while the parent still waits for NVML and libibverbs to settle this.
struct Assignment {
  bool use_gpu = false;
  Strings nics, timed_nics;

  std::string line() const { return say("{:d}/{}/{}", use_gpu, join(nics, " "), join(timed_nics, " ")); }
  static Assignment parse(std::string_view line) {
    const auto [nics, timed] = cut(cut(line, '/').second, '/');
    return {line.starts_with('1'), words(nics), words(timed)};
  }
};

// The live proof for one GPU. Without a GPU, or where CUDA fails, the NICs' half is still done.
void run_proof(Channel& channel, const Node& node, const Gpu* gpu, const std::string& instance, Seconds longest_wait);

}  // namespace gdr
