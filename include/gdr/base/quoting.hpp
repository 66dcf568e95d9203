#pragma once

#include "gdr/base/text.hpp"

// Keeps text from outside from acting on a terminal or a shell.
namespace gdr {

// Text from outside without escape sequences, control characters or anything but ASCII.
std::string printable(std::string_view text);
std::string without_escapes(std::string_view text);
std::string shell_word(std::string_view text);

}  // namespace gdr
