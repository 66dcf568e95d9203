#pragma once

#include <nlohmann/json.hpp>

#include "gdr/formats/render.hpp"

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

Json finding_json(const Finding& finding);

// The parts that the report and `topo` share.
Json planned_pair_json(const Pair& pair);
Json link_json(const Link& link);
Json gpus_json(const Facts& facts);
Json nics_json(const Facts& facts);
// What an admin would query across a fleet.
void add_inventory(Json& report, const Facts& facts);

}  // namespace gdr
