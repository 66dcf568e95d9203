#include "checks/routes/route.hpp"

namespace gdr {

Facts::Facts(Node observed, Trials tried, Policy wanted)
    : node(std::move(observed)),
      trials(std::move(tried)),
      policy(std::move(wanted)),
      plan(make_plan(node, trials, policy)) {
  pairs.reserve(plan.pairs.size());
  for (const Pair& pair : plan.pairs) pairs.push_back(checks::judge_pair(*this, pair));
  consumers = assess_libraries(*this);
}

std::span<const PairState> Facts::pairs_of(const Gpu& gpu) const {
  const auto row = plan.pairs_of(gpu);
  return std::span(pairs).subspan(static_cast<std::size_t>(row.data() - plan.pairs.data()), row.size());
}

const Consumer& Facts::consumer(std::string_view library) const {
  return *std::ranges::find(consumers, library, &Consumer::name);
}

bool PairState::any_route_is(RouteState::State state) const {
  return std::ranges::any_of(all_routes, [&](Route route) { return routes[route].state == state; });
}

bool PairState::dead() const {
  const auto leads_nowhere = [&](Route route) { return routes[route].closed() || !routes[route].offered(); };
  return any_route_is(RouteState::State::closed) && std::ranges::all_of(all_routes, leads_nowhere);
}

Route PairState::cheapest_route() const {
  return std::ranges::min(all_routes, {}, [&](Route route) {
    const RouteState& state = routes[route];
    return std::tuple(!state.closed(), state.cost, state.causes.size());
  });
}

}  // namespace gdr
