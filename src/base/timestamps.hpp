#pragma once

#include "base/text.hpp"

namespace gdr {

std::string format_time(std::int64_t seconds);
// Also with an offset or a space, as YAML and Python rewrite it.
std::optional<std::int64_t> parse_time(std::string_view text);

}  // namespace gdr
