#define FMT_HEADER_ONLY
#include <fmt/format.h>

#include "base/say.hpp"

std::string gdr::vsay(fmt::string_view format, fmt::format_args arguments) { return fmt::vformat(format, arguments); }
