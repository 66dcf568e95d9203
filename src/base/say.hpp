#pragma once

#include <fmt/core.h>

#include <string>

namespace gdr {

std::string vsay(fmt::string_view format, fmt::format_args arguments);

// fmt::format, with fmt's implementation compiled once instead of in every file.
template <class... Arguments>
std::string say(fmt::format_string<const Arguments&...> format, const Arguments&... arguments) {
  return vsay(format, fmt::make_format_args(arguments...));
}

}  // namespace gdr
