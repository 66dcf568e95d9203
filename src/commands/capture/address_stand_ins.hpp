#pragma once

#include <map>

#include "base/text.hpp"

namespace gdr {

// Stand-ins for what identifies a device or a place on a network. The same original always gets the same one.
class AddressStandIns {
 public:
  // UUIDs, and the MAC or GUID in a name such as enx0c42a1b2c3d4.
  std::string in_names(std::string_view text);
  // Each IPv4 and IPv6 address. An address keeps its kind, since that decides which GID is used. Two addresses keep
  // the length of their common prefix, so that those of one subnet stay in one.
  std::string in_text(std::string_view text);

 private:
  std::size_t number_for(std::string_view original);
  std::optional<std::string> for_address(const std::string& word);
  std::string scramble(std::string_view bytes, std::string_view first_stand_in);

  std::map<std::string, std::size_t> numbers_;
  std::map<std::string, bool> first_bit_after_;  // by the prefix before it, written in ones and zeros
};

bool starts_with_uuid(std::string_view text);
bool is_uuid_stand_in(std::string_view uuid);

}  // namespace gdr
