#pragma once

#include <string_view>
#include <vector>

namespace gdr {

// Where further messages start in a line whose newlines were lost, or that several processes wrote at once. In order.
std::vector<std::size_t> later_message_starts(std::string_view line);

}  // namespace gdr
