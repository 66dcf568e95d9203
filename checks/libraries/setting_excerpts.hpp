#pragma once

#include "base/text.hpp"

// What is kept of the environment and of the libraries' files. Unrelated settings never enter a recording.
namespace gdr {

std::string excerpt_environment(const Strings& entries);
std::string excerpt_settings(std::string_view text);
// "address=cpu switch switch ..." for each device in an NCCL topology file; nothing if it is not one.
std::optional<std::string> excerpt_topology(std::string_view xml);

}  // namespace gdr
