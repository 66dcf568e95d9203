#pragma once

#include "checks/advice.hpp"

namespace gdr::checks {

// The pairs on which one cause closes a route, where that weighs most.
struct ClosedRoute {
  Finding finding;  // with its status, subjects, the failed calls and any way round; the check adds the words
  std::vector<const PairState*> pairs;
  std::vector<Route> routes;

  const Gpu& first_gpu() const { return *pairs.front()->gpu; }
  const Nic& first_nic() const { return *pairs.front()->nic; }
  bool broke() const { return pairs.front()->routes[routes.front()].broke; }
};

enum class Blame { gpus, nics, both };
std::optional<ClosedRoute> closed_by(const Facts& facts, Code cause, Blame blame);

// Sets the check's summary to how far the route gets on the default pairs, such as "works on 7 of 8 pairs". Where it
// gets nowhere, the check is skipped instead, unless it then adds a finding.
void summarise_route(const Facts& facts, Route route, CheckResult& out);
// A check's summary for a route that `reason` closes. It adds that this is harmless, where it is.
std::string closed_summary(const Facts& facts, const ClosedRoute& closed, const std::string& reason);
// "by dma-buf and peer memory"
std::string by_routes(const ClosedRoute& closed);

}  // namespace gdr::checks
