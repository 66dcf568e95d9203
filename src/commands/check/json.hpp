#pragma once

#include "base/json.hpp"
#include "core/pages/render.hpp"

namespace gdr {

Json finding_json(const Finding& finding);

// The parts that the report and `topo` share.
Json planned_pair_json(const Pair& pair);
Json link_json(const Link& link);
Json gpus_json(const Facts& facts);
Json nics_json(const Facts& facts);
// What an admin would query across a fleet.
void add_inventory(Json& report, const Facts& facts);

}  // namespace gdr
