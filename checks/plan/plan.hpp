#pragma once

#include "checks/proof/trials.hpp"
#include "gdr/node.hpp"
#include "gdr/policy.hpp"

namespace gdr {

using Gpus = std::vector<const Gpu*>;
using Nics = std::vector<const Nic*>;

// `nics` must be in the node's order.
inline bool is_among(const Nics& nics, const Nic* nic) { return std::ranges::binary_search(nics, nic); }

struct Pair {
  const Gpu* gpu = nullptr;
  const Nic* nic = nullptr;
  std::optional<Distance> distance;
  bool is_default = false;  // a job would use it
  bool selected = false;    // to be proven
};

// GPUs beside which there are fewer cards of the rails' kind than beside the others, in no regular pattern.
struct MissingRail {
  Gpus gpus;
  std::size_t functions = 0;  // PCI functions of such cards
  std::size_t usual_functions = 0;
  Strings undriven;  // functions that would fill the gap, if they had an RDMA device
};

// Nodes are also sold and cabled with half or a quarter of their rails.
constexpr bool looks_built_that_way(std::size_t rails_left, std::size_t whole) {
  return rails_left > 0 && whole % rails_left == 0;
}

// Which devices are in scope and which pairs to prove. It points into the Node that it was made from, and every list
// of devices is in the node's order.
struct Plan {
  Gpus indexed_gpus;  // as nvidia-smi numbers them here
  Gpus gpus;
  Gpus denied_gpus;  // left out of `gpus`, because the mode of their device nodes keeps this user out
  Strings missing_gpus;
  Strings missing_nics;
  Strings unplaced_instances;
  std::map<std::string, std::string> instances;  // PCI address -> UUID of the MIG instance that was given
  bool narrowed_by_variable = false;
  bool devices_withheld = false;  // a container or a cgroup keeps some from this process

  Nics nics;
  std::vector<const Port*> named_ports;  // as in --nic mlx4_0:2
  Nics candidates;                       // those that can do GDR, or all if none can
  Nics openable;                         // of the candidates
  Nics usable;                           // of the openable: with a link and an address
  // The usable (or, without a usable rail, the openable), without virtual functions whose card can be tried.
  Nics probed;

  // Rails are the NICs that jobs are expected to use, whether or not their ports are up.
  Nics all_rails;                          // of the whole node
  Nics rails;                              // those that serve the GPUs in scope
  std::vector<Nics> twin_sets;             // all_rails, by board and link layer
  std::vector<MissingRail> missing_rails;  // of the GPUs in scope; none where the site names or counts its rails

  std::vector<Pair> pairs;  // every GPU x NIC in scope, GPU by GPU

  std::span<const Pair> pairs_of(const Gpu& gpu) const;
  std::vector<Pair> default_pairs() const;

  bool is_usable(const Nic& nic) const { return is_among(usable, &nic); }
  // A container or a cgroup was not given it.
  bool is_withheld(const Nic& nic) const;
  // Whichever GPUs are in scope.
  bool is_rail(const Nic& nic) const { return is_among(all_rails, &nic); }
  bool is_rail_in_scope(const Nic& nic) const { return is_among(rails, &nic); }
  bool has_rail_among(const Nics& some) const;
  // The other rails of its model and link layer, on the whole node. Only a rail has twins.
  Nics twins_of(const Nic& nic) const;
  // The twins that this process can open and that have a link, so that they can show what a sound NIC does.
  Nics controls_for(const Nic& nic) const;
  // The rails that are nearer to the GPU than its default NICs, and cannot be used.
  Nics lost_rails(const Gpu& gpu) const;
  // Of the whole node.
  Nics active_rails() const;
};

Plan make_plan(const Node& node, const Trials& trials, const Policy& policy);

// The MIG instances that --gpu or CUDA_VISIBLE_DEVICES names; only NVML can say on which GPU each is.
Strings named_instances(const Node& node, const Policy& policy);

// The NICs that can be opened and that libibverbs left out when it listed its devices.
Nics without_provider(const Trials& trials, const Nics& nics);

// It is of the rail's board, and set to the other of InfiniBand and Ethernet.
bool is_rail_on_other_link_layer(const Node& node, const Nic& nic, const Nic& rail);

// The NICs that have the same key, with the groups in the order of their first members.
std::vector<Nics> group_nics(const Nics& nics, const std::function<std::string(const Nic&)>& key_of);

// The twin sets, split so that only like is compared with like: where cards have several ports, a site may cable the
// first and the second of each to different networks.
std::vector<Nics> comparable_rails(const Plan& plan);

// A short run, a busy port or a far GPU gives much less than the path allows, so only far less counts.
constexpr double far_under_path = 0.1;

// The lesser of the port's rate and that of its PCIe link, in Gb/s. 0 where the port shows no rate.
inline double path_rate(const Node& node, const Nic& nic) {
  const double link = node.function(nic.uplink()).link.bandwidth() / 10.0;
  return link > 0 ? std::min(nic.gigabits(), link) : nic.gigabits();
}

}  // namespace gdr
