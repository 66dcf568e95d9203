#pragma once

#include "commands/fabric/fabric.hpp"
#include "core/pages/page.hpp"

namespace gdr::fabric {

// A column for each rail, and a row for each group of hosts that fared alike.
void write_grid(Page& page, const Judgement& judgement);

}  // namespace gdr::fabric
