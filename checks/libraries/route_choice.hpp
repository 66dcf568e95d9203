#pragma once

#include "checks/libraries/gdr_use.hpp"

// Every library here takes dma-buf where it seems to be there, and else peer memory where it detects that.
namespace gdr::checks {

// When a library that has chosen dma-buf goes on with peer memory.
enum class Fallback { never, after_failed_export, after_refused_registration };

struct RouteRules {
  bool knows_dmabuf = true;
  std::optional<GdrUse> dmabuf_off;  // the answer, if a setting turns dma-buf off and there is no other route
  bool uses_vmm = false;             // its buffers come from cuMemCreate
  Fallback fallback = Fallback::never;
  std::vector<const char*> peer_markers;      // any one of these files shows it peer memory; with none it just tries
  std::optional<Finding> misses_peer_memory;  // to report if that is the only route and no such file exists
};

GdrUse judge_route_choice(const Facts& facts, const PairState& pair, const RouteRules& rules);
// For a library that has settled on this route.
GdrUse judge_chosen_route(const Facts& facts, const PairState& pair, const RouteRules& rules, Route route);

}  // namespace gdr::checks
