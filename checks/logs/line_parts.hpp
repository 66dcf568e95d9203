#pragma once

#include <charconv>

#include "base/text.hpp"

// For taking facts out of a log's line.
namespace gdr::rules {

// Names from a log are cut to this length, and tables to this many rows, so that no log can fill the memory.
constexpr std::size_t longest_name = 64;
constexpr std::size_t most_rows = 256;

inline std::string_view name_before(std::string_view text, std::string_view ends) {
  return text.substr(0, std::min(text.find_first_of(ends), longest_name));
}

// The number that the text starts with.
inline std::optional<int> first_number(std::string_view text) {
  int number = 0;
  const auto result = std::from_chars(text.data(), text.data() + text.size(), number);
  return result.ec == std::errc() ? std::optional(number) : std::nullopt;
}

}  // namespace gdr::rules
