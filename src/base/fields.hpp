#pragma once

#include <map>

#include "base/algorithms.hpp"
#include "base/numbers.hpp"
#include "base/text.hpp"

namespace gdr {

// "name=value" lines: the form of every recorded answer that has several parts.
class Fields {
 public:
  Fields() = default;
  explicit Fields(std::string_view text);
  std::string encode() const;

  void set(const std::string& name, std::string_view value);
  std::optional<std::string> find(std::string_view name) const;
  std::string text(std::string_view name) const { return find(name).value_or(""); }
  const auto& all() const { return values_; }

  template <class T>
  void store(const char* name, const T& value) {
    if constexpr (requires { value.has_value(); }) {
      if (value) store(name, *value);
    } else if constexpr (std::is_enum_v<T>) {
      set(name, name_of(value));
    } else if constexpr (std::is_integral_v<T>) {
      set(name, std::to_string(value));
    } else if (!value.empty()) {
      set(name, value);
    }
  }

  // Leaves `value` alone where the field is missing or malformed.
  template <class T>
  bool load(const char* name, T& value) const {
    const auto found = find(name);
    if (!found) return false;
    if constexpr (requires { value.has_value(); }) {
      typename T::value_type inner{};
      if (!load(name, inner)) return false;
      value = inner;
    } else if constexpr (std::is_enum_v<T>) {
      const auto named = from_name<T>(*found);
      if (!named) return false;
      value = *named;
    } else if constexpr (std::is_integral_v<T>) {
      const auto number = parse_integer(*found);
      if (!number) return false;
      value = static_cast<T>(*number);
    } else {
      value = *found;
    }
    return true;
  }

 private:
  std::map<std::string, std::string, std::less<>> values_;
};

// A record lists its members in `fields(visit)`. One that is kept in captures spells their names out there, so that
// renaming a member cannot change the format.
template <class Record>
std::string encode(Record record) {
  Fields fields;
  record.fields([&](const char* name, const auto& value) { fields.store(name, value); });
  return fields.encode();
}

template <class Record>
Record decode(std::string_view text) {
  const Fields fields(text);
  Record record;
  record.fields([&](const char* name, auto& value) { fields.load(name, value); });
  return record;
}

// "lid, queue_pair" gives "lid" and "queue-pair".
inline Strings field_names(const char* members) { return split(replace_all(members, "_", "-"), ", "); }

void visit_fields(auto visit, const Strings& names, auto&... members) {
  std::size_t index = 0;
  (visit(names[index++].c_str(), members), ...);
}

// Defines `fields` for a record that only travels between processes. Each member goes under its own name.
#define GDR_FIELDS(...)                                     \
  void fields(auto visit) {                                 \
    static const Strings names = field_names(#__VA_ARGS__); \
    visit_fields(visit, names, __VA_ARGS__);                \
  }

}  // namespace gdr
