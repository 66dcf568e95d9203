#include "sources/files/outputs/output.hpp"

#include <algorithm>

#include "base/hosts.hpp"

namespace gdr::files {

std::string_view value_after(std::string_view text, std::string_view label, std::string_view ends) {
  const std::string_view rest = trim(text_after(text, label));
  return rest.substr(0, rest.find_first_of(ends));
}

bool consists_of(std::string_view text, std::string_view characters) {
  return !text.empty() && text.find_first_not_of(characters) == text.npos;
}

bool is_plain_name(std::string_view text) {
  constexpr std::size_t longest = 64;
  return !text.empty() && text.size() <= longest && is_letter_or_digit(text[0]) &&
         std::ranges::all_of(text, is_host_character);
}

}  // namespace gdr::files
