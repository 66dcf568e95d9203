#include "gdr/base/codes.hpp"

#include <numeric>
#include <stdexcept>
#include <utility>

#include "base/catalogue/subjects.hpp"
#include "gdr/base/algorithms.hpp"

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

std::vector<CodeEntry> entries_by_code() {
  std::vector<CodeEntry> entries;
  for (const auto subject : {gpu_codes(), nic_codes(), route_codes(), proof_codes(), path_codes(), library_codes(),
                             fabric_codes(), log_codes(), worker_codes()}) {
    entries.insert(entries.end(), subject.begin(), subject.end());
  }
  std::ranges::sort(entries, {}, &CodeEntry::code);
  return entries;
}

}  // namespace

std::span<const CodeEntry> catalogue() {
  static const std::vector<CodeEntry> entries = entries_by_code();
  return entries;
}

const CodeEntry& entry(Code code) {
  const auto entries = catalogue();
  const auto found = std::ranges::lower_bound(entries, code, {}, &CodeEntry::code);
  if (found == entries.end() || found->code != code) throw std::logic_error("a code has no entry in the catalogue");
  return *found;
}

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
