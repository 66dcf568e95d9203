#include "gdr/codes.hpp"

#include <numeric>
#include <utility>

#include "gdr/algorithms.hpp"

namespace gdr {
namespace {

std::string normalised(std::string_view word) { return replace_all(lower(trim(word)), "_", "-"); }

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      diagonal = std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter != b[j - 1])}));
    }
  }
  return row.back();
}

}  // namespace

const CodeEntry& entry(Code code) { return catalogue()[static_cast<std::size_t>(code)]; }

std::optional<Code> find_code(std::string_view word) {
  const auto entries = catalogue();
  const auto found = std::ranges::find(entries, normalised(word), &CodeEntry::name);
  if (found == entries.end()) return std::nullopt;
  return found->code;
}

Strings nearest_codes(std::string_view word) {
  const std::string wanted = normalised(word.substr(0, 64));
  std::vector<std::pair<std::size_t, std::string>> ranked;
  for (const CodeEntry& known : catalogue()) {
    const std::size_t distance =
        wanted.size() > 2 && contains(known.name, wanted) ? 0 : edit_distance(wanted, known.name);
    if (distance <= wanted.size() / 2) ranked.emplace_back(distance, known.name);
  }
  std::ranges::stable_sort(ranked, {}, [](const auto& candidate) { return candidate.first; });
  ranked.resize(std::min<std::size_t>(ranked.size(), 5));
  return collect(ranked, [](const auto& candidate) { return candidate.second; });
}

}  // namespace gdr
