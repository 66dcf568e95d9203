#pragma once

#include "base/text.hpp"

namespace gdr {

// The variables of a process, which need not be this one.
struct Environment {
  Strings entries;  // NAME=VALUE

  // Empty where it is not set.
  std::string value(std::string_view name) const {
    for (const std::string& entry : entries) {
      const auto [entry_name, entry_value] = cut(entry, '=');
      if (entry_name == name) return std::string(entry_value);
    }
    return "";
  }
};

}  // namespace gdr
