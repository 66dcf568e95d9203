#include <algorithm>
#include <array>
#include <locale>

#include "base/quoting.hpp"
#include "base/text.hpp"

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

std::string without_raw_escapes(std::string_view text) {
  std::string result;
  result.reserve(text.size());
  for (auto at = text.find('\x1b'); at != text.npos; at = text.find('\x1b')) {
    result.append(text.substr(0, at));
    text.remove_prefix(at + 1);
    text.remove_prefix(sequence_length(text));
  }
  return result.append(text);
}

// The length of "[1;31m", "[K" or "(B" at the start of the text, which is all that colouring programs write. Else 0.
std::size_t colour_length(std::string_view text) {
  if (text.starts_with("(B")) return 2;
  const std::size_t end = text.find_first_not_of("0123456789;:", 1);
  const bool is_colour = text.starts_with('[') && end != text.npos && (text[end] == 'm' || text[end] == 'K');
  return is_colour ? end + 1 : 0;
}

void remove_spelled_colour(std::string& text, std::string_view spelling) {
  std::string kept;
  std::size_t copied = 0;
  for (auto at = text.find(spelling); at != text.npos; at = text.find(spelling, at + 1)) {
    const std::size_t length = colour_length(std::string_view(text).substr(at + spelling.size()));
    if (length == 0) continue;
    kept.append(text, copied, at - copied);
    // A string inside a string has its backslashes doubled.
    if (spelling.starts_with('\\')) kept.erase(kept.find_last_not_of('\\') + 1);
    copied = at + spelling.size() + length;
  }
  if (copied > 0) text = kept.append(text, copied);
}

// It acts on a terminal, ends a line, or changes the order in which text is shown. Or it is no character at all.
bool is_unsafe(char32_t character) {
  using Range = std::pair<char32_t, char32_t>;
  constexpr auto unsafe = std::to_array<Range>({
      {0x0000, 0x001f},  // C0 controls
      {0x007f, 0x009f},  // delete, and C1 controls
      {0x061c, 0x061c},  // the Arabic letter mark
      {0x200e, 0x200f},  // marks of direction
      {0x2028, 0x202e},  // line and paragraph separators, embeddings and overrides of direction
      {0x2066, 0x2069},  // isolates of direction
      {0xd800, 0xdfff},  // surrogates
  });
  return std::ranges::any_of(unsafe,
                             [&](Range range) { return character >= range.first && character <= range.second; });
}

struct Character {
  char32_t code = 0;
  std::size_t length = 1;
};

// A byte that starts no valid UTF-8 is read as one null character.
Character first_character(std::string_view text) {
  static const auto& utf8 = std::use_facet<std::codecvt<char32_t, char, std::mbstate_t>>(std::locale::classic());
  std::mbstate_t state{};
  char32_t code = 0;
  const char* read_to = nullptr;
  char32_t* written_to = nullptr;
  utf8.in(state, text.data(), text.data() + text.size(), read_to, &code, &code + 1, written_to);
  if (written_to == &code) return {};
  return {.code = code, .length = static_cast<std::size_t>(read_to - text.data())};
}

}  // namespace

std::string without_escapes(std::string_view text) {
  std::string result = without_raw_escapes(text);
  // The escape character as rsyslog, cat -v, JSON, Python and C write it.
  for (const std::string_view spelling : {"#033", "^[", "\\u001b", "\\u001B", "\\x1b", "\\033"})
    remove_spelled_colour(result, spelling);
  return result;
}

std::string printable(std::string_view text) {
  const std::string plain = without_escapes(text);
  std::string result;
  result.reserve(plain.size());
  for (std::string_view rest = plain; !rest.empty();) {
    const auto [code, length] = first_character(rest);
    if (code == '\t' || code == '\n' || code == '\r') {
      result += ' ';
    } else if (is_unsafe(code)) {
      result += '?';
    } else {
      result += rest.substr(0, length);
    }
    rest.remove_prefix(length);
  }
  return result;
}

std::string printable_ascii(std::string_view text) {
  std::string result = printable(text);
  std::ranges::replace_if(result, [](char c) { return c < ' ' || c > '~'; }, '?');
  return result;
}

std::string shell_word(std::string_view text) {
  const auto harmless = [](char c) { return is_letter_or_digit(c) || contains("_-+=:,./@", {&c, 1}); };
  if (!text.empty() && std::ranges::all_of(text, harmless)) return std::string(text);
  return "'" + replace_all(printable(text), "'", "'\\''") + "'";
}

}  // namespace gdr
