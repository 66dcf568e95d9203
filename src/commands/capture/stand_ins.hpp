#pragma once

#include <map>

#include "base/text.hpp"

namespace gdr {

// Stand-ins for what identifies a device or a place on a network. The same original always gets the same one.
class AddressStandIns {
 public:
  // UUIDs, and the MAC or GUID in a name such as enx0c42a1b2c3d4.
  std::string in_names(std::string_view text);
  // It has the number that the same MAC address gets in a name.
  std::string for_mac(std::string_view address);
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

constexpr const char* host_stand_in = "redacted-host";
constexpr const char* user_stand_in = "redacted-user";

// Stand-ins for the names of the host, of users and of their folders. The same original always gets the same one.
class NameStandIns {
 public:
  // Unless `replaces_short_name`, the host's name in a message is replaced only where its domain follows.
  NameStandIns(std::string host, Strings users, bool replaces_short_name)
      : host_(std::move(host)), users_(std::move(users)), replaces_short_name_(replaces_short_name) {}

  // Anyone's name may be part of a folder's, so outside /sys, /proc and /dev only common names are kept.
  std::string for_path(std::string_view path);
  // The value of a setting: each path in it, also a relative one.
  std::string in_value(std::string_view value);
  // Each absolute path, and the host's name.
  std::string in_text(std::string_view text);

 private:
  std::string without_host(std::string text) const;
  std::string without_users(std::string text) const;

  std::string host_;
  Strings users_;
  bool replaces_short_name_;
  std::map<std::string, std::size_t> numbers_;
};

}  // namespace gdr
