#pragma once

#include "commands/fabric/protocol/setup.hpp"
#include "os/system.hpp"
#include "os/workers/channel.hpp"

namespace gdr::fabric {

// What a worker is to drive. All the rails that it gets orders for have the GPU of the first, or none.
struct RailWork {
  const std::vector<RailSetup>& rails;
  std::size_t first_rail = 0;
  std::string why_no_gpu;  // where this is given, it leaves the GPU alone
  Seconds patience;        // for one completion
};

// The body of a worker. It answers each set of orders from its parent, and returns at a line that is none.
void serve_orders(Channel& channel, const RailWork& work);

}  // namespace gdr::fabric
