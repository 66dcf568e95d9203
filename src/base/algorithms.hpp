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
std::vector<Item> filter(std::vector<Item> items, Test keep) {
  std::erase_if(items, [&](const Item& item) { return !keep(item); });
  return items;
}

template <class Range, class Function>
auto collect(const Range& range, Function function) {
  std::vector<std::decay_t<decltype(function(*std::begin(range)))>> results;
  std::transform(std::begin(range), std::end(range), std::back_inserter(results), function);
  return results;
}

// The value that most have, and the greatest of those that tie. There must be at least one.
template <class Value>
Value most_common(const std::vector<Value>& values) {
  std::map<Value, int> counts;
  for (const Value& value : values) ++counts[value];
  const auto count_then_value = [](const auto& entry) { return std::pair(entry.second, entry.first); };
  return std::ranges::max_element(counts, {}, count_then_value)->first;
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
