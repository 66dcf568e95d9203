#pragma once

#include <stdexcept>
#include <utility>

#include "base/json.hpp"
#include "base/text.hpp"

// Carries a record to another process. The record lists its members in `fields(visit)`, and becomes an object with
// their names. An empty text, list or optional is left out.
namespace gdr {

template <class T>
concept HasFields = requires(T& record, void (*visit)()) { record.fields(visit); };

template <class T>
bool is_left_out(const T& value) {
  if constexpr (requires { value.empty(); }) return value.empty();
  if constexpr (requires { value.has_value(); }) return !value.has_value();
  return false;
}

// The value is not changed. It is not const only because `fields` serves reading too.
template <class T>
Json pack(T& value) {
  if constexpr (HasFields<T>) {
    constexpr std::size_t usual_members = 8;
    Json::object_t members;
    members.reserve(usual_members);  // growing would copy them
    value.fields([&](const char* name, auto& member) {
      if (!is_left_out(member)) members.emplace_back(name, pack(member));
    });
    return members;
  } else if constexpr (std::is_enum_v<T>) {
    return name_of(value);
  } else if constexpr (std::is_arithmetic_v<T> || std::is_same_v<T, std::string>) {
    return value;
  } else if constexpr (requires { value.has_value(); }) {
    return value ? pack(*value) : Json();
  } else {
    Json::array_t items;
    for (auto& item : value) items.push_back(pack(item));
    return items;
  }
}

// A member that the object lacks keeps its value. Throws std::invalid_argument where a value does not fit its type.
template <class T>
void unpack(const Json& json, T& value) {
  const auto require = [](bool fits) {
    if (!fits) throw std::invalid_argument("garbled message");
  };
  if constexpr (HasFields<T>) {
    require(json.is_object());
    value.fields([&](std::string_view name, auto& member) {
      if (const auto found = json.find(name); found != json.end()) unpack(*found, member);
    });
  } else if constexpr (std::is_enum_v<T>) {
    const std::optional<T> named = json.is_string() ? from_name<T>(json.get_ref<const std::string&>()) : std::nullopt;
    require(named.has_value());
    value = *named;
  } else if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, std::string>) {
    require(json.type() == Json(T()).type());
    json.get_to(value);
  } else if constexpr (std::is_integral_v<T>) {
    require(json.is_number_unsigned() ? std::in_range<T>(json.get<std::uint64_t>())
                                      : json.is_number_integer() && std::in_range<T>(json.get<std::int64_t>()));
    value = json.get<T>();
  } else if constexpr (requires { value.has_value(); }) {
    unpack(json, value.emplace());
  } else {
    require(json.is_array());
    value.clear();
    for (const Json& item : json) unpack(item, value.emplace_back());
  }
}

}  // namespace gdr
