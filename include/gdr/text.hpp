#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gdr {

using Strings = std::vector<std::string>;

constexpr std::int64_t KiB = 1024, MiB = 1024 * KiB, GiB = 1024 * MiB;

std::string vsay(fmt::string_view format, fmt::format_args arguments);

// fmt::format, with fmt's implementation compiled once instead of in every file.
template <class... Arguments>
std::string say(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
  return vsay(format, fmt::make_format_args(arguments...));
}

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

// The whole text must be the number. Base 16 allows a leading 0x.
std::optional<std::int64_t> parse_integer(std::string_view text, int base = 10);
// Every run of digits: "580.65.06" gives {580, 65, 6}. Vectors compare as versions do.
using Version = std::vector<std::int64_t>;
Version numbers_in(std::string_view text);
// Puts mlx5_2 before mlx5_10.
bool natural_less(std::string_view left, std::string_view right);

std::string counted(std::size_t count, std::string_view noun);
std::string size_text(std::int64_t bytes);
// "a, b, c and 5 more"
std::string some_of(const Strings& items, std::size_t most = 3);
// "8 x H100, 1 x T4"
std::string tally(const Strings& items);

// Text from outside without escape sequences, control characters or anything but ASCII.
std::string printable(std::string_view text);
std::string without_escapes(std::string_view text);
std::string shell_word(std::string_view text);
Strings wrap(std::string_view text, std::size_t width);

std::string errno_name(int number);  // "EFAULT", or empty
std::string errno_text(int number);  // "errno 14 (EFAULT)"

std::string format_time(std::int64_t seconds);
// Also with an offset or a space, as YAML and Python rewrite it.
std::optional<std::int64_t> parse_time(std::string_view text);

}  // namespace gdr
