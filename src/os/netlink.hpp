#pragma once

#include <linux/netlink.h>

#include "base/text.hpp"

// Takes apart what the kernel answers over netlink.
namespace gdr {

// Zeros stand in for missing bytes.
template <class T>
T value_in(std::string_view bytes) {
  T value{};
  bytes.copy(reinterpret_cast<char*>(&value), sizeof value);
  return value;
}

inline void skip_aligned(std::string_view& bytes, std::size_t size) {
  bytes.remove_prefix(std::min<std::size_t>(NLMSG_ALIGN(size), bytes.size()));
}

// The payloads of the attributes of this type.
inline std::vector<std::string_view> attributes_in(std::string_view bytes, int type) {
  std::vector<std::string_view> found;
  while (bytes.size() >= sizeof(nlattr)) {
    const auto header = value_in<nlattr>(bytes);
    if (header.nla_len < sizeof header || header.nla_len > bytes.size()) break;
    if ((header.nla_type & NLA_TYPE_MASK) == type)
      found.push_back(bytes.substr(0, header.nla_len).substr(sizeof header));
    skip_aligned(bytes, header.nla_len);
  }
  return found;
}

}  // namespace gdr
