#include "checks/assess.hpp"
#include "gdr/model/library_names.hpp"

namespace gdr {

Facts::Facts(Node observed, Trials tried, Policy wanted)
    : node(std::move(observed)),
      trials(std::move(tried)),
      policy(std::move(wanted)),
      plan(make_plan(node, trials, policy)) {
  pairs.reserve(plan.pairs.size());
  for (const Pair& pair : plan.pairs) {
    pairs.push_back({pair, {assess_route(*this, pair, Route::dmabuf), assess_route(*this, pair, Route::peermem)}});
    weigh_routes(*this, pairs.back());
  }
  nccl = assess_nccl(*this);
  ucx = assess_ucx(*this);
  ibgda = assess_ibgda(*this);
}

std::span<const PairState> Facts::pairs_of(const Gpu& gpu) const {
  const auto row = plan.pairs_of(gpu);
  return std::span(pairs).subspan(static_cast<std::size_t>(row.data() - plan.pairs.data()), row.size());
}

std::string Facts::nccl_version() const {
  return trials.nccl_version.empty() ? library_version(node.library(soname::nccl)) : trials.nccl_version;
}

bool PairState::works() const {
  return routes[Route::dmabuf].state == RouteState::State::works ||
         routes[Route::peermem].state == RouteState::State::works;
}

}  // namespace gdr
