#pragma once

#include "core/judge.hpp"

namespace gdr {

// The one line that becomes a scheduler's drain reason.
std::string summarise(const Ruling& ruling, const Case& found, FailOn fail_on);

}  // namespace gdr
