#pragma once

#include "base/text.hpp"

// Numbers and versions in text.
namespace gdr {

// The whole text must be the number. Base 16 allows a leading 0x.
std::optional<std::int64_t> parse_integer(std::string_view text, int base = 10);
// Every run of digits: "580.65.06" gives {580, 65, 6}. Vectors compare as versions do.
using Version = std::vector<std::int64_t>;
Version numbers_in(std::string_view text);
// Puts mlx5_2 before mlx5_10.
bool natural_less(std::string_view left, std::string_view right);

}  // namespace gdr
