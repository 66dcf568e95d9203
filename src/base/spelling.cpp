#include "base/spelling.hpp"

#include <numeric>

#include "base/algorithms.hpp"

namespace gdr {
namespace {

// The fewest letters to insert, delete or replace.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> above(to.size() + 1);
  std::iota(above.begin(), above.end(), 0);
  for (const char letter : from) {
    std::vector<std::size_t> row{above[0] + 1};
    for (std::size_t column = 0; column < to.size(); ++column) {
      const std::size_t by_replacing = above[column] + (letter == to[column] ? 0 : 1);
      row.push_back(std::min({above[column + 1] + 1, row[column] + 1, by_replacing}));
    }
    above = row;
  }
  return above.back();
}

}  // namespace

Strings nearest_words(std::string_view typed, const Strings& known) {
  constexpr std::size_t longest_word = 64;
  constexpr std::size_t most_offered = 5;
  const std::string wanted = lower(typed.substr(0, longest_word));
  const auto distances = collect(known, [&](const std::string& word) {
    const bool is_part = wanted.size() > 2 && contains(word, wanted);
    return is_part ? 1 : edit_distance(wanted, word);
  });
  Strings nearest;
  for (std::size_t distance = 0; distance <= wanted.size() / 2; ++distance) {
    for (std::size_t index = 0; index < known.size(); ++index) {
      if (distances[index] == distance && nearest.size() < most_offered) nearest.push_back(known[index]);
    }
  }
  return nearest;
}

}  // namespace gdr
