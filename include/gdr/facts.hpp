#pragma once

#include "checks/libraries/consumer.hpp"
#include "checks/plan/plan.hpp"
#include "gdr/finding.hpp"

namespace gdr {

// What it takes to open a closed route, the cheapest first.
enum class RepairCost {
  fix_what_broke,
  load_module,
  update_library,
  build_module,
  change_gpu_driver,
  change_stack,
  out_of_reach,
};

// What is known of one route on one pair.
struct RouteState {
  enum class State {
    not_offered,  // this hardware has no such route, and nothing expects it to
    unseen,
    plausible,  // files show that it is set up
    registers,
    works,
    closed,
  };

  State state = State::not_offered;
  std::vector<Code> causes;  // why it is closed
  RepairCost cost = RepairCost::fix_what_broke;
  bool broke = false;   // it is set up, and failed all the same
  bool proven = false;  // a call showed it; otherwise only files do
  Status status = Status::info;
  bool is_alternative = false;  // no route works, and another is cheaper to fix

  bool offered() const { return state != State::not_offered; }
  bool closed() const { return state == State::closed; }
  bool open() const { return state == State::plausible || state == State::registers || state == State::works; }
};

struct PairState : Pair {
  PerRoute<RouteState> routes;

  bool any_route_is(RouteState::State state) const;
  bool works() const { return any_route_is(RouteState::State::works); }
  // Every route that it offers is closed.
  bool dead() const;
  // Of a dead pair: the route to fix. The first in `all_routes` wins a tie.
  Route cheapest_route() const;
};

// All that a check may look at. The plan points into the node, so it stays where it was made.
struct Facts {
  Facts(Node observed, Trials tried, Policy wanted);
  Facts(const Facts&) = delete;
  Facts& operator=(const Facts&) = delete;

  Node node;
  Trials trials;
  Policy policy;
  Plan plan;
  std::vector<PairState> pairs;  // in the plan's order
  std::vector<Consumer> consumers;

  bool live() const { return node.source->calls_drivers; }
  std::span<const PairState> pairs_of(const Gpu& gpu) const;
  const PairTrial& trial(const Pair& pair) const { return trials.pair(pair.gpu->pci, pair.nic->name); }
  // The library must be one of those in `consumers`.
  const Consumer& consumer(std::string_view library) const;
};

// How reports name a route: "dma-buf", "peer memory" or "Data Direct".
std::string_view route_label(Route route);

// Why this GPU allows no route at all: gpu-unsupported or vgpu-rdma-off.
std::optional<Code> gpu_refusal(const Facts& facts, const Gpu& gpu);
// What a failure of CUDA on this GPU means.
std::optional<Code> cuda_fault(const Facts& facts, const Gpu& gpu);
// What a failure on host memory means.
std::optional<Code> control_fault(const Facts& facts, const Attempt& host);
// Why no transfer could be made on this NIC although nothing is known to be wrong with it. Empty where one could.
std::string why_no_transfer(const Facts& facts, const Nic& nic);

// Why memory from cuMemCreate did not reach the NIC by a route on which plain memory registered. Wrong bytes are
// another check's finding, and do not count here.
std::optional<Evidence> vmm_failure(const Facts& facts, const Pair& pair, Route route);

}  // namespace gdr
