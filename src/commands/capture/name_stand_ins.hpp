#pragma once

#include <map>

#include "base/text.hpp"

namespace gdr {

constexpr const char* host_stand_in = "redacted-host";
constexpr const char* user_stand_in = "redacted-user";

// Stand-ins for the names of the host, of users and of their folders. The same original always gets the same one.
class NameStandIns {
 public:
  NameStandIns(std::string host, Strings users) : host_(std::move(host)), users_(std::move(users)) {}

  // The same, but in messages it replaces the host's name only where its domain follows.
  NameStandIns without_plain_words() const;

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
  bool replaces_short_name_ = true;
  Strings users_;
  std::map<std::string, std::size_t> numbers_;
};

}  // namespace gdr
