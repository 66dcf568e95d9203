#include <algorithm>

#include "gdr/base/quoting.hpp"
#include "gdr/base/text.hpp"

namespace gdr {
namespace {

// What follows an escape character: a control sequence, an operating system command, or one character.
std::size_t sequence_length(std::string_view text) {
  if (text.empty() || text[0] < ' ') return 0;
  std::size_t end = 1;
  if (text[0] == '[') {
    while (end < text.size() && text[end] >= ' ' && text[end] < '@') ++end;
    return end < text.size() && text[end] >= '@' ? end + 1 : end;
  }
  if (text[0] == ']') {
    while (end < text.size() && text[end] >= ' ') ++end;
    return end < text.size() && text[end] == '\a' ? end + 1 : end;
  }
  return text[0] == '(' && text.size() > 1 && text[1] >= ' ' ? 2 : 1;
}

}  // namespace

std::string without_escapes(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  for (auto at = text.find('\x1b'); at != text.npos; at = text.find('\x1b')) {
    result.append(text.substr(0, at));
    text.remove_prefix(at + 1);
    text.remove_prefix(sequence_length(text));
  }
  return result.append(text);
}

std::string printable(std::string_view text) {
  std::string result = without_escapes(text);
  for (char& c : result) {
    if (c == '\t' || c == '\n' || c == '\r') c = ' ';
    if (c < ' ' || c > '~') c = '?';
  }
  return result;
}

std::string shell_word(std::string_view text) {
  const auto harmless = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) || contains("_-+=:,./@", {&c, 1});
  };
  if (!text.empty() && std::ranges::all_of(text, harmless)) return std::string(text);
  return "'" + replace_all(printable(text), "'", "'\\''") + "'";
}

}  // namespace gdr
