#pragma once

#include <nlohmann/json.hpp>

#include "base/algorithms.hpp"

namespace gdr {

using Json = nlohmann::ordered_json;

// In ASCII, so that no character from outside can act on a terminal.
std::string dump(const Json& value, bool pretty);

inline Json or_null(const std::string& text) { return text.empty() ? Json() : Json(text); }
template <class T>
Json or_null(const std::optional<T>& value) {
  if (!value) return {};
  if constexpr (std::is_enum_v<T>) {
    return name_of(*value);
  } else {
    return *value;
  }
}

template <class Range>
Json names_json(const Range& values) {
  return collect(values, [](auto value) { return name_of(value); });
}

}  // namespace gdr
