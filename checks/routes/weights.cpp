// One route is enough; where there is none, the cheapest fix names the cause.
#include "checks/assess.hpp"
#include "gdr/model/gpu_traits.hpp"

namespace gdr {
namespace {

using enum Code;

enum class Cost {
  mend_what_broke,
  load_module,
  update_library,
  build_module,
  change_gpu_driver,
  change_stack,
  out_of_reach
};

Cost cost(const Facts& facts, const Pair& pair, Code cause) {
  const Node& node = facts.node;
  const bool efa = pair.nic->family == NicFamily::efa;
  switch (cause) {
    case peermem_not_loaded: {
      const bool may_load =
          efa || node.stack.peer_api.is(true) || node.stack.ofed == true || node.module("nvidia_peermem").file.known();
      return may_load ? Cost::load_module : Cost::change_stack;
    }
    case dmabuf_library_too_old: return Cost::update_library;
    case peermem_not_installed:  // Amazon's module works only with the open driver.
      return efa && node.driver.flavour.is(Flavour::proprietary) ? Cost::out_of_reach : Cost::build_module;
    case peermem_needs_rebuild: return Cost::build_module;
    case driver_proprietary:
    case dmabuf_export_unsupported:
      return predates_turing(node, *pair.gpu) || node.platform.power9 ? Cost::out_of_reach : Cost::change_gpu_driver;
    case dmabuf_nic_unsupported: return pair.nic->family == NicFamily::mlx4 ? Cost::out_of_reach : Cost::change_stack;
    case gpu_unsupported:
    case nic_unsupported: return Cost::out_of_reach;
    default: return Cost::change_stack;
  }
}

auto total_cost(const Facts& facts, const Pair& pair, const RouteState& route) {
  Cost highest = Cost::mend_what_broke;
  for (const Code cause : route.causes) highest = route.broke ? highest : std::max(highest, cost(facts, pair, cause));
  return std::pair(highest, route.causes.size());
}

// A failed transfer turns the suspicion on its own path into the cause.
void blame_the_path(const Facts& facts, PairState& pair) {
  const bool acs = !redirecting_bridges(facts.node, pair).empty();
  if (!acs && !iommu_translates(facts.node, *pair.nic)) return;
  for (const Route route : both_routes) {
    std::ranges::replace(pair.routes[route].causes, transfer_failed, acs ? acs_redirect : iommu_translating);
  }
}

void weigh_dead_pair(const Facts& facts, PairState& pair) {
  RouteState &dmabuf = pair.routes[Route::dmabuf], &peermem = pair.routes[Route::peermem];
  if (pair.nic->family == NicFamily::no_route && !dmabuf.broke && !peermem.broke && !gpu_refusal(facts, *pair.gpu)) {
    dmabuf.causes = peermem.causes = {nic_unsupported};
  }
  blame_the_path(facts, pair);
  const bool dmabuf_first = total_cost(facts, pair, dmabuf) <= total_cost(facts, pair, peermem);
  RouteState &cheaper = dmabuf_first ? dmabuf : peermem, &dearer = dmabuf_first ? peermem : dmabuf;
  cheaper.status = Status::fail;
  dearer.is_alternative = !dearer.broke && dearer.causes != cheaper.causes;
  dearer.incurable = total_cost(facts, pair, dearer).first == Cost::out_of_reach;
  // What merely is not set up is no fault of the node beside a breakage, or beside an image's old library.
  const bool image_at_fault = facts.node.platform.container && cheaper.causes == std::vector{dmabuf_library_too_old};
  dearer.status = dearer.is_alternative && (cheaper.broke || image_at_fault) ? Status::info : Status::fail;
}

}  // namespace

void weigh_routes(const Facts& facts, PairState& pair) {
  if (pair.is_default && pair.dead()) {
    weigh_dead_pair(facts, pair);
  } else {
    for (const Route route : both_routes) {
      RouteState& state = pair.routes[route];
      // NCCL picks a dma-buf that passes its detection, and does not fall back.
      const bool traps_nccl = route == Route::dmabuf && pair.is_default && state.broke && nccl_may_pick_dmabuf(facts);
      state.status = traps_nccl ? Status::fail : state.broke ? Status::warn : Status::info;
    }
  }
  for (const Route route : both_routes) {
    RouteState& state = pair.routes[route];
    const bool required =
        pair.is_default && has(facts.policy.required, route == Route::dmabuf ? Feature::dmabuf : Feature::peermem);
    if (has(state.causes, data_corrupt) || (state.closed() && required)) state.status = Status::fail;
  }
}

}  // namespace gdr
