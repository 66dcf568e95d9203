#pragma once

#include <string>
#include <string_view>

namespace gdr {

// Whether `as_printed` could change the text, or it has a carriage return.
bool needs_unwrapping(std::string_view text);
// One line of a log as its programs printed it: without colours and JSON's escapes. A carriage return ends each
// message.
std::string as_printed(std::string_view line);

}  // namespace gdr
