#include "base/wrapped/printed_lines.hpp"

#include <algorithm>
#include <array>
#include <span>

#include "base/numbers.hpp"
#include "base/quoting.hpp"

namespace gdr {
namespace {

// What stands between two messages on one line: in a list of JSON or Python, such as Ansible's stdout_lines, and where
// rsyslog or cat -v has spelled out a line's end.
constexpr auto separators = std::to_array<std::string_view>(
    {R"(", ")", R"(",")", R"(", ')", R"("],)", "', '", R"(', ")", "},{", "}, {", "#012", "#015", "^M"});

// Every byte of a log passes through here, so neighbours that start with the same absent character cost one search.
bool contains_any(std::string_view text, std::span<const std::string_view> parts) {
  char searched = 0;
  std::size_t first_found = text.npos;
  for (const std::string_view part : parts) {
    if (part[0] != searched) first_found = text.find(part[0]);
    searched = part[0];
    if (first_found != text.npos && contains(text.substr(first_found), part)) return true;
  }
  return false;
}

// Appends what the escape after a backslash stands for, and returns its length. That is 0 where it is none.
std::size_t append_unescaped(std::string_view escape, std::string& text) {
  constexpr std::size_t unicode_length = 5;
  constexpr std::int64_t ascii_end = 0x80;
  constexpr std::string_view letters = "nrt\"/";
  constexpr std::string_view meanings = "\r\r \"/";
  if (const auto known = letters.find(escape.substr(0, 1)); !escape.empty() && known != letters.npos) {
    text += meanings[known];
    return 1;
  }
  const bool is_unicode = escape.starts_with('u') && escape.size() >= unicode_length;
  const auto code = is_unicode ? parse_integer(escape.substr(1, 4), 16) : std::nullopt;
  if (!code || *code < 0) return 0;
  const char character = *code < ascii_end ? static_cast<char>(*code) : ' ';
  text += character == '\n' ? '\r' : character;
  return unicode_length;
}

// A string inside a string has its backslashes doubled, so a run of them counts as one.
std::string without_json_escapes(std::string_view line) {
  std::string text;
  for (auto at = line.find('\\'); at != line.npos; at = line.find('\\')) {
    text.append(line.substr(0, at));
    line.remove_prefix(std::min(line.find_first_not_of('\\', at), line.size()));
    const std::size_t length = append_unescaped(line, text);
    if (length == 0) text += '\\';
    line.remove_prefix(length);
  }
  return text.append(line);
}

}  // namespace

bool needs_unwrapping(std::string_view text) {
  constexpr auto signs = std::to_array<std::string_view>({"\\", "\r", "\x1b", "#033", "^[", no_break_space});
  return contains_any(text, signs) || contains_any(text, separators);
}

std::string as_printed(std::string_view line) {
  std::string text = without_escapes(without_json_escapes(line));
  for (const std::string_view separator : separators) {
    if (contains(text, separator)) text = replace_all(std::move(text), separator, "\r");
  }
  return replace_all(std::move(text), no_break_space, " ");
}

}  // namespace gdr
