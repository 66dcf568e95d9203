#include "base/numbers.hpp"

#include <algorithm>
#include <charconv>

namespace gdr {

namespace {

constexpr std::string_view decimal_digits = "0123456789";

std::string_view take_front(std::string_view& text, std::size_t length) {
  const std::string_view front = text.substr(0, length);
  text.remove_prefix(front.size());
  return front;
}

std::string_view take_digits(std::string_view& text) {
  return take_front(text, text.find_first_not_of(decimal_digits));
}

std::string_view take_until_digit(std::string_view& text) {
  return take_front(text, text.find_first_of(decimal_digits));
}

}  // namespace

std::optional<std::int64_t> parse_integer(std::string_view text, int base) {
  text = trim(text);
  if (base == 16 && (text.starts_with("0x") || text.starts_with("0X"))) text.remove_prefix(2);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

Version numbers_in(std::string_view text) {
  Version numbers;
  take_until_digit(text);
  while (!text.empty()) {
    numbers.push_back(parse_integer(take_digits(text)).value_or(0));
    take_until_digit(text);
  }
  return numbers;
}

bool natural_less(std::string_view left, std::string_view right) {
  while (!left.empty() || !right.empty()) {
    const std::string_view left_word = take_until_digit(left);
    const std::string_view right_word = take_until_digit(right);
    if (left_word != right_word) return left_word < right_word;
    const std::string_view left_number = take_digits(left);
    const std::string_view right_number = take_digits(right);
    if (left_number.size() != right_number.size()) return left_number.size() < right_number.size();
    if (left_number != right_number) return left_number < right_number;
  }
  return false;
}

}  // namespace gdr
