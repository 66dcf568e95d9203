#include "explain/plain_text.hpp"

#include "gdr/base/numbers.hpp"
#include "gdr/base/quoting.hpp"

namespace gdr {
namespace {

// What separates the strings of a JSON list, such as Ansible's stdout_lines.
constexpr std::string_view between_strings = "\", \"";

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
  return contains(text, "\r") || contains(text, "\x1b") || contains(text, "\\") || contains(text, no_break_space) ||
         contains(text, between_strings);
}

std::string as_printed(std::string_view line) {
  const std::string unquoted = without_json_escapes(replace_all(std::string(line), between_strings, "\r"));
  return replace_all(without_escapes(unquoted), no_break_space, " ");
}

}  // namespace gdr
