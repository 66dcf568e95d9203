#pragma once

#include "checks/advice.hpp"

namespace gdr::checks {

// The pairs on which one cause closes a route, where that weighs most.
struct ClosedRoute {
  Finding finding;  // with its status, subjects and the failed calls; the check adds the words
  std::vector<const PairState*> pairs;
  std::vector<Route> routes;
};

enum class Blame { gpus, nics, both };
std::optional<ClosedRoute> closed_by(const Facts& facts, Code cause, Blame blame);

// "works", "registers" or "is set up", if that holds for every default pair.
std::string route_summary(const Facts& facts, Route route);
// What to add where dma-buf is broken and peer memory would do.
Strings dmabuf_way_round(const ClosedRoute& closed);

}  // namespace gdr::checks
