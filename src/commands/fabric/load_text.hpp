#pragma once

#include "checks/links/run_facts.hpp"
#include "core/pages/page.hpp"

namespace gdr::fabric {

// The rate of each rail and of whole hosts, and the counters that rose. Nothing where no link was timed.
void write_load(Page& page, const RunFacts& facts, const Style& style);

}  // namespace gdr::fabric
