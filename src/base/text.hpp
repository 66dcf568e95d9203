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
// In ASCII, whatever the locale.
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_letter_or_digit(char c) { return is_letter(c) || is_digit(c); }
constexpr char lower_letter(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }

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

// Empty where the text lacks the marker.
inline std::string_view text_after(std::string_view text, std::string_view marker) {
  const std::size_t at = text.find(marker);
  return at == text.npos ? std::string_view() : text.substr(at + marker.size());
}
// The same, up to the first of the `ends`.
inline std::string_view word_after(std::string_view text, std::string_view marker, std::string_view ends) {
  const std::string_view rest = text_after(text, marker);
  return rest.substr(0, rest.find_first_of(ends));
}

}  // namespace gdr
