#pragma once

#include <span>

#include "gdr/text.hpp"

// What is kept of a file. Kernel addresses, serial numbers and unrelated settings never enter a recording.
namespace gdr {

std::string excerpt_file(std::string_view path, std::string_view text);
std::string excerpt_environment(const Strings& entries);
std::string excerpt_settings(std::string_view text);
// "address=cpu switch switch ..." for each device in an NCCL topology file; nothing if it is not one.
std::optional<std::string> excerpt_topology(std::string_view xml);

}  // namespace gdr
