#include "sources/files/outputs/output.hpp"

#include <algorithm>

namespace gdr::files {

std::string_view value_after(std::string_view text, std::string_view label, std::string_view ends) {
  const std::size_t at = text.find(label);
  if (at == text.npos) return {};
  const std::string_view rest = trim(text.substr(at + label.size()));
  return rest.substr(0, rest.find_first_of(ends));
}

bool consists_of(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == text.npos;
}

bool is_plain_name(std::string_view text) {
  constexpr std::size_t longest = 64;
  const auto is_letter_or_digit = [](unsigned char c) { return std::isalnum(c) != 0; };
  const auto is_allowed = [&](char c) { return is_letter_or_digit(c) || c == '_' || c == '-' || c == '.'; };
  return !text.empty() && text.size() <= longest && is_letter_or_digit(text[0]) &&
         std::ranges::all_of(text, is_allowed);
}

}  // namespace gdr::files
