#pragma once

#include "commands/fabric/fabric.hpp"
#include "core/pages/page.hpp"

namespace gdr::fabric {

// A note, or a gap that leaves the proof standing, is shown only with -v.
inline bool matters(const Finding& finding) {
  const bool is_gap = finding.status == Status::unknown && !finding.secondary;
  return is_gap || finding.status >= Status::warn;
}

// A column for each rail, and a row for each group of hosts that fared alike.
void write_grid(Page& page, const RunReport& report);

}  // namespace gdr::fabric
