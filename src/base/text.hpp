#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/say.hpp"

// Building strings, and taking them apart.
namespace gdr {

using Strings = std::vector<std::string>;

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }
std::string_view trim(std::string_view text);
std::string_view without_bom(std::string_view text);
std::string_view base_name(std::string_view path);
std::string lower(std::string_view text);
std::string upper(std::string_view text);
std::string replace_all(std::string text, std::string_view from, std::string_view to);
// What a web page or a chat leaves in text copied from it.
constexpr std::string_view no_break_space = "\xc2\xa0";
// With plain spaces and newlines, whichever editor saved it.
std::string as_typed(std::string_view text);

// Empty pieces are left out.
Strings split(std::string_view text, std::string_view separators);
inline Strings words(std::string_view text) { return split(text, " \t\r\n"); }
std::string join(const Strings& items, std::string_view separator);
// The text before and after the first separator; all of it is before where there is none.
std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator);

}  // namespace gdr
