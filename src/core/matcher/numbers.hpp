#pragma once

#include "checks/logs/meanings.hpp"

namespace gdr {

// The number that a line in lower case gives for the operation. The rule's keyword starts at `keyword_at`.
std::optional<int> number_in(std::string_view line, std::size_t keyword_at, Operation operation);

}  // namespace gdr
