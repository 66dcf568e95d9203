// The rules between routes: one is enough, the cheapest fix wins, and a failed transfer is blamed on ACS or
// the IOMMU where they are on its path.
#include "checks/path/suspicions.hpp"
#include "checks/routes/route.hpp"

namespace gdr::checks {
namespace {

using State = RouteState::State;

RouteState broken_by(Code cause) { return {.state = State::closed, .causes = {cause}, .broke = true, .proven = true}; }

// A route's cost is the highest of its obstacles' costs.
RouteState blocked_by(const RouteSetup& setup) {
  return {.state = State::closed,
          .causes = collect(setup.obstacles, [](const Obstacle& obstacle) { return obstacle.code; }),
          .cost = std::ranges::max(setup.obstacles, {}, &Obstacle::cost).cost,
          .proven = setup.proven};
}

Code cause_of_refusal(const Facts& facts, const Pair& pair, const RouteJudge& judge, const CallResult& refusal) {
  const int code_of_full_bar1 = refusal.is_errno() ? judge.errno_of_full_bar1 : cuda_result::out_of_memory;
  if (refusal.code == code_of_full_bar1 && bar1_is_full(facts, pair)) return Code::bar1_exhausted;
  return judge.cause_of_refusal(refusal);
}

RouteState state_without_registration(const Facts& facts, const Pair& pair, Route route) {
  const RouteJudge& judge = judge_of(route);
  const Attempt& attempt = facts.trial(pair).routes[route];
  const RouteSetup setup = judge.examine(facts, pair);
  if (!setup.obstacles.empty()) return blocked_by(setup);
  if (was_refused(facts, pair, route)) return broken_by(cause_of_refusal(facts, pair, judge, attempt.result));
  return {.state = setup.modules_seen && !attempt.failed() ? State::plausible : State::unseen};
}

// What the GPU alone settles for a route on which its memory did not register.
std::optional<RouteState> state_by_gpu(const Facts& facts, const Gpu& gpu, const Attempt& attempt) {
  const auto refusal = gpu_refusal(facts, gpu);
  const bool gpu_has_failed = attempt.failed() && cuda_fault(facts, gpu) == Code::gpu_error;
  if (gpu.vendor != GpuVendor::nvidia || gpu_has_failed || refusal == Code::not_observed) {
    return RouteState{.state = State::unseen};
  }
  if (!refusal) return std::nullopt;
  return blocked_by({.obstacles = {{*refusal, RepairCost::out_of_reach}}, .proven = attempt.failed()});
}

RouteState state_after_registration(const Attempt& attempt) {
  if (attempt.failed()) return broken_by(attempt.wrong_bytes > 0 ? Code::data_corrupt : Code::transfer_failed);
  return {.state = attempt.outcome == Outcome::works ? State::works : State::registers, .proven = true};
}

RouteState state_of(const Facts& facts, const Pair& pair, Route route) {
  if (!judge_of(route).is_offered(facts, pair)) return {.state = State::not_offered};
  const Attempt& attempt = facts.trial(pair).routes[route];
  const bool passed = attempt.outcome == Outcome::works || attempt.outcome == Outcome::registers;
  if (passed || attempt.registered) return state_after_registration(attempt);
  if (const auto settled = state_by_gpu(facts, *pair.gpu, attempt)) return *settled;
  return state_without_registration(facts, pair, route);
}

// The likeliest cause on the path that the site has not ruled out with --ignore.
std::optional<Code> suspect_on_path(const Facts& facts, const Pair& pair) {
  const auto may_be = [&](Code cause) { return !has(facts.policy.ignored, cause); };
  if (may_be(Code::acs_redirect) && !redirecting_bridges(facts.node, pair).empty()) return Code::acs_redirect;
  if (may_be(Code::iommu_translating) && iommu_translates(facts.node, *pair.nic)) return Code::iommu_translating;
  return std::nullopt;
}

// A request that could not even be posted never reached the path.
void blame_the_path(const Facts& facts, PairState& pair) {
  const auto suspect = suspect_on_path(facts, pair);
  if (!suspect) return;
  for (const Route route : all_routes) {
    if (facts.trial(pair).routes[route].result.failed()) continue;
    std::ranges::replace(pair.routes[route].causes, Code::transfer_failed, *suspect);
  }
}

// A NIC whose driver has no route is one fault, not one for each route.
void blame_the_nic(const Facts& facts, PairState& pair) {
  const auto broke = [&](Route route) { return pair.routes[route].broke; };
  if (pair.nic->family != NicFamily::no_route || std::ranges::any_of(all_routes, broke)) return;
  if (gpu_refusal(facts, *pair.gpu)) return;
  for (const Route route : all_routes) {
    RouteState& state = pair.routes[route];
    if (!state.closed()) continue;
    state.causes = {Code::nic_unsupported};
    state.cost = RepairCost::out_of_reach;
  }
}

void weigh_dead_pair(const Facts& facts, PairState& pair) {
  blame_the_nic(facts, pair);
  blame_the_path(facts, pair);
  const RouteState cheapest = pair.routes[pair.cheapest_route()];
  const bool image_at_fault = facts.node.platform.container && cheapest.cost == RepairCost::update_library;
  for (const Route route : all_routes) {
    RouteState& state = pair.routes[route];
    if (!state.closed()) continue;
    state.is_alternative = !state.broke && state.causes != cheapest.causes;
    // What merely is not set up is no fault of the node beside a breakage, or beside an image's old library.
    const bool blameless = state.is_alternative && (cheapest.broke || image_at_fault);
    state.status = blameless ? Status::info : Status::fail;
  }
}

// While another route may work, a broken one is a warning, unless a library will pick it all the same.
void weigh_living_pair(const Facts& facts, PairState& pair) {
  for (const Route route : all_routes) {
    RouteState& state = pair.routes[route];
    if (!state.broke) continue;
    const bool traps_jobs = pair.is_default && library_bound_to(facts, route) != nullptr;
    state.status = traps_jobs ? Status::fail : Status::warn;
  }
}

}  // namespace

bool was_refused(const Facts& facts, const Pair& pair, Route route) {
  const PairTrial& trial = facts.trial(pair);
  if (!trial.routes[route].failed()) return false;
  const bool only_the_limit = control_fault(facts, trial.host) == Code::memlock_low;
  return trial.host.registered || (only_the_limit && !judge_of(route).counts_against_memlock);
}

PairState judge_pair(const Facts& facts, const Pair& pair) {
  PairState judged{pair};
  for (const Route route : all_routes) judged.routes[route] = state_of(facts, pair, route);
  if (judged.is_default && judged.dead()) {
    weigh_dead_pair(facts, judged);
  } else {
    weigh_living_pair(facts, judged);
  }
  for (const Route route : all_routes) {
    RouteState& state = judged.routes[route];
    const bool missed = pair.is_default && state.closed() && has(facts.policy.required, name_of(route));
    if (missed || has(state.causes, Code::data_corrupt)) state.status = Status::fail;
  }
  return judged;
}

}  // namespace gdr::checks
