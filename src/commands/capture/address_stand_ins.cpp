#include "commands/capture/stand_ins.hpp"

#include <arpa/inet.h>

#include <algorithm>
#include <array>

namespace gdr {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view uuid_shape = "00000000-0000-0000-0000-000000000000";
constexpr std::string_view hex_digits = "0123456789abcdefABCDEF";
constexpr std::string_view ipv4_mapped_prefix = "\0\0\0\0\0\0\0\0\0\0\xff\xff"sv;
constexpr std::string_view link_local_prefix = "\xfe\x80\0\0\0\0\0\0"sv;
// Reserved addresses, which no node has: 240.0.0.1 and 2001:db8::1.
constexpr std::string_view first_ipv4 = "\xf0\0\0\x01"sv;
constexpr std::string_view first_ipv6 = "\x20\x01\x0d\xb8\0\0\0\0\0\0\0\0\0\0\0\x01"sv;
// It has many bits set, so that no neighbour's stand-in comes out as zero, which would read as an unused GID.
constexpr std::string_view first_interface_id = "\x11\x11\x11\x11\x11\x11\x11\x11"sv;

std::size_t length_of_run(std::string_view text, std::string_view characters) {
  return std::min(text.find_first_not_of(characters), text.size());
}

bool is_word_character(char c) { return is_letter_or_digit(c) || c == '.' || c == '_'; }

std::string printed(int family, const std::string& bytes) {
  std::array<char, INET6_ADDRSTRLEN> text{};
  return inet_ntop(family, bytes.data(), text.data(), text.size());
}

}  // namespace

bool starts_with_uuid(std::string_view text) {
  const auto fits = [](char shape, char c) { return shape == '-' ? c == '-' : contains(hex_digits, {&c, 1}); };
  return text.size() >= uuid_shape.size() && std::equal(uuid_shape.begin(), uuid_shape.end(), text.begin(), fits);
}

bool is_uuid_stand_in(std::string_view uuid) { return uuid.ends_with(uuid_shape.substr(8)); }

std::size_t AddressStandIns::number_for(std::string_view original) {
  return numbers_.emplace(lower(original), numbers_.size() + 1).first->second;
}

std::string AddressStandIns::in_names(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const bool after_name = result.size() > 1 && result.back() == 'x' && is_letter(result[result.size() - 2]);
    const std::size_t digits = after_name ? length_of_run(text, hex_digits) : 0;
    std::size_t taken = 1;
    if (starts_with_uuid(text)) {
      taken = uuid_shape.size();
      result += say("{:08x}{}", number_for(text.substr(0, taken)), uuid_shape.substr(8));
    } else if (digits == 12 || digits == 16) {
      taken = digits;
      result += say("{:0{}x}", number_for(text.substr(0, taken)), taken);
    } else {
      result += text[0];
    }
    text.remove_prefix(taken);
  }
  return result;
}

std::string AddressStandIns::for_mac(std::string_view address) {
  const std::size_t number = number_for(replace_all(std::string(address), ":", ""));
  return say("00:00:00:00:{:02x}:{:02x}", number / 256, number % 256);
}

// Each bit is the first stand-in's, flipped where it differs from the first bit that was seen after the same prefix.
// So the result shows only where addresses part from each other.
std::string AddressStandIns::scramble(std::string_view bytes, std::string_view first_stand_in) {
  std::string result(first_stand_in);
  std::string prefix = say("{}:", bytes.size());
  for (std::size_t position = 0; position < bytes.size() * 8; ++position) {
    const int mask = 0x80 >> position % 8;
    const bool bit = (bytes[position / 8] & mask) != 0;
    const bool first_seen = first_bit_after_.emplace(prefix, bit).first->second;
    if (bit != first_seen) result[position / 8] = static_cast<char>(result[position / 8] ^ mask);
    prefix += bit ? '1' : '0';
  }
  return result;
}

std::optional<std::string> AddressStandIns::for_address(const std::string& word) {
  std::string bytes(sizeof(in6_addr), '\0');
  if (inet_pton(AF_INET, word.c_str(), bytes.data()) == 1)
    return printed(AF_INET, scramble(bytes.substr(0, 4), first_ipv4));
  if (inet_pton(AF_INET6, word.c_str(), bytes.data()) != 1) return std::nullopt;
  if (bytes.starts_with(ipv4_mapped_prefix)) {
    bytes.replace(12, 4, scramble(bytes.substr(12), first_ipv4));
  } else if (!bytes.starts_with(link_local_prefix)) {
    bytes = scramble(bytes, first_ipv6);
  } else {
    bytes.replace(8, 8, scramble(bytes.substr(8), first_interface_id));
  }
  return printed(AF_INET6, bytes);
}

std::string AddressStandIns::in_text(std::string_view text) {
  constexpr std::string_view ipv6_characters = "0123456789abcdefABCDEF:.";
  std::string result;
  while (!text.empty()) {
    std::size_t taken = 1;
    std::string piece(1, text[0]);
    const bool starts_word = result.empty() || !is_word_character(result.back());
    // The second try is for an IPv4 address that a port follows.
    for (const std::string_view characters : {ipv6_characters, "0123456789."sv}) {
      std::string word(text.substr(0, starts_word ? length_of_run(text, characters) : 0));
      const bool ends_word = word.size() == text.size() || !is_word_character(text[word.size()]);
      if (word.ends_with('.')) word.pop_back();
      const auto stand_in = word.size() > 2 && ends_word ? for_address(word) : std::nullopt;
      if (!stand_in) continue;
      taken = word.size();
      piece = *stand_in;
      break;
    }
    result += piece;
    text.remove_prefix(taken);
  }
  return result;
}

}  // namespace gdr
