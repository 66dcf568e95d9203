#include <stdexcept>

#include "base/algorithms.hpp"
#include "base/spelling.hpp"
#include "gdr/codes.hpp"

namespace gdr {
namespace {

std::string normalised(std::string_view word) { return replace_all(lower(trim(word)), "_", "-"); }

std::vector<CodeEntry> entries_by_code() {
  std::vector<CodeEntry> entries;
  for (const auto subject : {gpu_codes(), nic_codes(), route_codes(), proof_codes(), path_codes(), library_codes(),
                             fabric_codes(), baseline_codes(), log_codes()}) {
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
  const auto names = collect(catalogue(), [](const CodeEntry& known) { return std::string(known.name); });
  return nearest_words(normalised(word), names);
}

}  // namespace gdr
