#pragma once

#include "base/text.hpp"

// Keeps text from outside from acting on a terminal or a shell.
namespace gdr {

// One line of valid UTF-8, without escape sequences. A control character, a change of direction or an invalid byte
// becomes a question mark.
std::string printable(std::string_view text);
// The same, with a question mark for each byte outside ASCII too.
std::string printable_ascii(std::string_view text);
// Without a terminal's escape sequences, and without colours that a logger has spelled out, such as "#033[31m".
std::string without_escapes(std::string_view text);
std::string shell_word(std::string_view text);

}  // namespace gdr
