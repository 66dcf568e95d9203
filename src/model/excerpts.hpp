#pragma once

#include "gdr/base/text.hpp"

// What is kept of a file. Kernel addresses and serial numbers never enter a recording.
namespace gdr {

std::string excerpt_file(std::string_view path, std::string_view text);
}  // namespace gdr
