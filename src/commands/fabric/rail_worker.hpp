#pragma once

#include "commands/fabric/protocol/setup.hpp"
#include "os/system.hpp"
#include "os/workers/channel.hpp"

namespace gdr::fabric {

// The body of a worker. It answers each order from its parent, and returns at a line that is no order. All the rails
// that it gets orders for have the same GPU, or none. Where `why_no_gpu` is given, it leaves the GPU alone.
void serve_orders(Channel& channel, const std::vector<RailSetup>& rails, const std::string& why_no_gpu,
                  Seconds patience);

}  // namespace gdr::fabric
