#pragma once

#include "commands/diff/diff.hpp"

namespace gdr {

// Nothing where neither file is a report of `fabric`. Throws std::invalid_argument where only one is.
std::optional<Diff> compare_fabric_reports(const DiffInput& before, const DiffInput& after);

}  // namespace gdr
