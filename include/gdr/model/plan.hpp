#pragma once

#include "gdr/base/policy.hpp"
#include "gdr/model/node.hpp"
#include "gdr/model/trials.hpp"

namespace gdr {

struct Pair {
  const Gpu* gpu = nullptr;
  const Nic* nic = nullptr;
  std::optional<Distance> distance;
  bool is_default = false;  // a job would use it
  bool selected = false;    // to be proven
};

// Which devices are in scope and which pairs to prove. It points into the Node that it was made from.
struct Plan {
  std::vector<const Gpu*> indexed_gpus;  // as nvidia-smi numbers them here
  std::vector<const Gpu*> gpus;
  Strings missing_gpus, missing_nics, unplaced_instances;
  std::map<std::string, std::string> instances;  // PCI address -> UUID of the MIG instance that was given
  bool narrowed_by_variable = false;
  bool devices_withheld = false;  // a container or a cgroup keeps some from this process

  std::vector<const Nic*> nics;
  std::vector<const Nic*> candidates;  // those that can do GDR, or all if none can
  std::vector<const Nic*> openable;    // of the candidates
  std::vector<const Nic*> usable;      // of the openable: with a link and an address

  std::vector<Pair> pairs;  // every GPU x NIC in scope, GPU by GPU

  std::span<const Pair> pairs_of(const Gpu& gpu) const;
  std::vector<Pair> default_pairs() const;
};

Plan make_plan(const Node& node, const Trials& trials, const Policy& policy);

// The MIG instances that --gpu or CUDA_VISIBLE_DEVICES names; only NVML can say on which GPU each is.
Strings named_instances(const Node& node, const Policy& policy);
// libibverbs listed its devices, and this one is not among them.
bool lacks_provider(const Trials& trials, const Nic& nic);

}  // namespace gdr
