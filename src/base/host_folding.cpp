#include <map>

#include "base/algorithms.hpp"
#include "base/hosts.hpp"
#include "base/numbers.hpp"
#include "base/quoting.hpp"

namespace gdr {
namespace {

// Slurm knows nodes by their short names.
void drop_common_domain(Strings& hosts) {
  const auto domain = [](const std::string& host) { return cut(host, '.').second; };
  const auto shares_it = [&](const std::string& host) {
    return domain(host) == domain(hosts[0]) && !parse_integer(cut(host, '.').first);
  };
  if (!std::ranges::all_of(hosts, shares_it)) return;
  for (std::string& host : hosts) host.resize(cut(host, '.').first.size());
}

// A range has one width, unless it has no padding at all.
bool is_next_number(const std::string& previous, const std::string& next) {
  return say("{:0{}}", parse_integer(previous).value_or(0) + 1, previous.size()) == next;
}

std::string fold_numbers(const Strings& numbers) {
  if (numbers.size() == 1) return numbers[0];
  Strings ranges;
  std::size_t first = 0;
  while (first < numbers.size()) {
    std::size_t last = first;
    while (last + 1 < numbers.size() && is_next_number(numbers[last], numbers[last + 1])) ++last;
    ranges.push_back(first == last ? numbers[first] : say("{}-{}", numbers[first], numbers[last]));
    first = last + 1;
  }
  return say("[{}]", join(ranges, ","));
}

// Hosts that differ only in the number at their end.
struct HostFamily {
  std::string prefix;
  bool numbered = false;

  auto operator<=>(const HostFamily&) const = default;
};

}  // namespace

// Only a number at the end is folded: scontrol takes nothing after a bracket.
std::string fold_hosts(Strings hosts) {
  constexpr std::size_t most_digits = 9;
  drop_common_domain(hosts);
  std::ranges::sort(hosts, natural_less);
  hosts.erase(std::unique(hosts.begin(), hosts.end()), hosts.end());
  std::map<HostFamily, Strings> families;
  for (const std::string& host : hosts) {
    const std::size_t number_at = host.find_last_not_of("0123456789") + 1;
    const std::string number = host.substr(number_at);
    const bool numbered = is_host_name(host) && number_at > 0 && !number.empty() && number.size() <= most_digits;
    families[{numbered ? host.substr(0, number_at) : shell_word(host), numbered}].push_back(number);
  }
  Strings folded;
  for (const auto& [family, numbers] : families)
    folded.push_back(family.numbered ? family.prefix + fold_numbers(numbers) : family.prefix);
  return join(folded, ",");
}

}  // namespace gdr
