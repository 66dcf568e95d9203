#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

namespace gdr {

// Why there is no value. Only `absent` says something about the machine.
enum class Gap { not_captured, absent, denied, malformed, too_large, timed_out };
constexpr auto names_of(Gap /*unused*/) {
  return std::to_array<std::string_view>({"not-captured", "absent", "denied", "malformed", "too-large", "timed-out"});
}

// A value with where it was seen, or why there is none.
template <class T>
class Observed {
 public:
  Observed() = default;
  Observed(T value, std::string source = {}) : value_(std::move(value)), source_(std::move(source)) {}
  Observed(Gap gap, std::string source = {}) : gap_(gap), source_(std::move(source)) {}

  bool known() const { return value_.has_value(); }
  bool absent() const { return !known() && gap_ == Gap::absent; }
  template <class Value>
  bool is(const Value& value) const {
    return value_ == value;
  }
  const T& operator*() const { return value_.value(); }
  const T* operator->() const { return &value_.value(); }
  T value_or(T fallback) const { return value_.value_or(std::move(fallback)); }
  const std::optional<T>& optional() const { return value_; }
  Gap gap() const { return gap_; }
  const std::string& source() const { return source_; }

  // `parse` gives an optional; an empty one means that the value is malformed.
  template <class Parse>
  auto then(Parse parse) const -> Observed<typename decltype(parse(std::declval<T>()))::value_type> {
    if (!value_) return {gap_, source_};
    auto parsed = parse(*value_);
    if (!parsed) return {Gap::malformed, source_};
    return {std::move(*parsed), source_};
  }

 private:
  std::optional<T> value_;
  Gap gap_ = Gap::not_captured;
  std::string source_;
};

}  // namespace gdr
