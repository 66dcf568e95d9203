#pragma once

#include "gdr/checks/finding.hpp"
#include "gdr/checks/libraries.hpp"
#include "gdr/model/plan.hpp"

namespace gdr {

// What is known of one route on one pair.
struct RouteState {
  enum class State { unseen, plausible, registers, works, closed };

  State state = State::unseen;
  std::vector<Code> causes;  // why it is closed
  bool broke = false;        // it is set up, and failed all the same
  bool proven = false;       // a call showed it; otherwise only files do
  Status status = Status::info;
  bool is_alternative = false;  // no route works, and the other one is cheaper to mend
  bool incurable = false;       // no fix of its own would open it

  bool closed() const { return state == State::closed; }
  bool open() const { return state != State::closed && state != State::unseen; }
};

struct PairState : Pair {
  PerRoute<RouteState> routes;

  bool works() const;
  bool dead() const { return routes[Route::dmabuf].closed() && routes[Route::peermem].closed(); }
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
  Consumer nccl, ucx, ibgda;

  bool live() const { return node.mode == Mode::live; }
  std::span<const PairState> pairs_of(const Gpu& gpu) const;
  const PairTrial& trial(const Pair& pair) const { return trials.pair(pair.gpu->pci, pair.nic->name); }
  std::string nccl_version() const;  // empty where NCCL is not installed
};

// Why this GPU allows no route at all: gpu-unsupported or vgpu-rdma-off.
std::optional<Code> gpu_refusal(const Facts& facts, const Gpu& gpu);
// What a failure of CUDA on this GPU means.
std::optional<Code> cuda_fault(const Facts& facts, const Gpu& gpu);
// What a failure on host memory means.
std::optional<Code> control_fault(const Facts& facts, const Attempt& host);
// The bridges between the two that redirect peer traffic.
Strings redirecting_bridges(const Node& node, const Pair& pair);
bool iommu_translates(const Node& node, const Nic& nic);
// The links between the two that run below what both ends allow, each by its lower end.
Strings degraded_links(const Node& node, const Pair& pair);
// The variables that turn libfabric's GPU support off.
std::vector<Finding> libfabric_findings(const Facts& facts);

}  // namespace gdr
