#pragma once

#include "os/system.hpp"
#include "os/workers/channel.hpp"

namespace gdr {

// In a worker: builds the Node as the parent later will, and records each answer of this pass that is not yet known.
void observe(Channel& channel, const Examination& examination, Recording known, Pass pass);

}  // namespace gdr
