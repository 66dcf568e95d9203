#pragma once

#include "gdr/system/system.hpp"
#include "system/workers/channel.hpp"

namespace gdr {

// The layout is enough to plan by. The other two are slow, and hide behind the start of CUDA: registers need root,
// while software is looked at as the job's user.
enum class Pass { layout, registers, software };

// In a worker: builds the Node as the parent later will, and records each answer of this pass that is not yet known.
void observe(Channel& channel, const Examination& examination, Recording known, Pass pass);

}  // namespace gdr
