#pragma once

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <string_view>
#include <type_traits>
#include <vector>

namespace gdr {

template <class Range, class Value>
bool has(const Range& range, const Value& value) {
  return std::find(std::begin(range), std::end(range), value) != std::end(range);
}

inline bool is_one_of(std::string_view text, std::initializer_list<std::string_view> choices) {
  return has(choices, text);
}

template <class Item, class Value>
void add_once(std::vector<Item>& items, const Value& value) {
  if (!has(items, value)) items.emplace_back(value);
}

template <class Item>
void append(std::vector<Item>& items, const std::vector<Item>& more) {
  items.insert(items.end(), more.begin(), more.end());
}

template <class Item, class Test>
std::vector<Item> filter(const std::vector<Item>& items, Test keep) {
  std::vector<Item> kept;
  for (const Item& item : items) {
    if (keep(item)) kept.push_back(item);
  }
  return kept;
}

template <class Range, class Function>
auto collect(const Range& range, Function function) {
  std::vector<std::decay_t<decltype(function(*std::begin(range)))>> results;
  for (const auto& item : range) results.push_back(function(item));
  return results;
}

// Counts how many hold each value.
template <class Value, class Order = std::less<>>
class Vote {
 public:
  void cast(const Value& value, std::size_t weight = 1) { counts_[value] += weight; }
  std::size_t count(const Value& value) const { return counts_.contains(value) ? counts_.at(value) : 0; }
  // The value that most hold, and the last in the order of those that tie. At least one must have been cast.
  const Value& winner() const {
    return std::ranges::max_element(counts_.rbegin(), counts_.rend(), {}, &Counts::value_type::second)->first;
  }
  std::size_t choices() const { return counts_.size(); }
  bool is_minority(const Value& value) const { return count(value) < count(winner()); }

 private:
  using Counts = std::map<Value, std::size_t, Order>;
  Counts counts_;
};

template <class Value>
Value most_common(const std::vector<Value>& values) {
  Vote<Value> vote;
  for (const Value& value : values) vote.cast(value);
  return vote.winner();
}

// An enum that is printed or parsed has `names_of(Enum)`: its names, in the order of its values.
template <class Enum>
std::string_view name_of(Enum value) {
  return names_of(value).at(static_cast<std::size_t>(value));
}

template <class Enum>
std::optional<Enum> from_name(std::string_view name) {
  const auto names = names_of(Enum{});
  const auto found = std::find(names.begin(), names.end(), name);
  if (found == names.end()) return std::nullopt;
  return static_cast<Enum>(found - names.begin());
}

}  // namespace gdr
