#pragma once

#include "base/text.hpp"

// Counts, sizes and lists, as a report words them.
namespace gdr {

std::string counted(std::size_t count, std::string_view noun);
std::string size_text(std::int64_t bytes);
// "a, b, c and 5 more"
std::string some_of(const Strings& items, std::size_t most = 3);
// "8 x H100, 1 x T4"
std::string tally(const Strings& items);

Strings wrap(std::string_view text, std::size_t width);

}  // namespace gdr
