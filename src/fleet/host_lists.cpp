#include <stdexcept>

#include "gdr/base/limits.hpp"
#include "gdr/base/numbers.hpp"
#include "gdr/base/quoting.hpp"
#include "gdr/formats/fleet.hpp"

namespace gdr {
namespace {

constexpr std::string_view digits = "0123456789";

bool is_host_name(std::string_view name) {
  return !name.empty() && name.size() <= 253 && std::ranges::all_of(name, [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' || c == '.' || c == '_';
  });
}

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
bool follows(const std::string& previous, const std::string& next) {
  return say("{:0{}}", parse_integer(previous).value_or(0) + 1, previous.size()) == next;
}

std::string fold_numbers(const Strings& numbers) {
  Strings ranges;
  for (std::size_t first = 0, last = 0; first < numbers.size(); first = ++last) {
    while (last + 1 < numbers.size() && follows(numbers[last], numbers[last + 1])) ++last;
    ranges.push_back(first == last ? numbers[first] : numbers[first] + "-" + numbers[last]);
  }
  return numbers.size() == 1 ? numbers[0] : "[" + join(ranges, ",") + "]";
}

void expand(const std::string& done, std::string_view rest, Strings& hosts) {
  if (!contains(rest, "[") || done.size() > 253) {
    if (!is_host_name(hosts.emplace_back(done + std::string(rest)))) throw std::invalid_argument("is not a host name");
    if (hosts.size() > limits::hosts)
      throw std::invalid_argument(say("takes the list past the limit of {} hosts", limits::hosts));
    return;
  }
  const auto [prefix, after] = cut(rest, '[');
  const auto [ranges, suffix] = cut(after, ']');
  if (!contains(after, "]") || split(ranges, ",").empty()) throw std::invalid_argument("has a bracket without a range");
  for (const std::string& range : split(ranges, ",")) {
    const auto [low, high] = cut(range, '-');
    const auto from = parse_integer(low), to = contains(range, "-") ? parse_integer(high) : from;
    if (!from || !to || *to < *from || *to == INT64_MAX)
      throw std::invalid_argument("has a range that is not LOW-HIGH");
    for (std::int64_t number = *from; number <= *to; ++number)
      expand(say("{}{}{:0{}}", done, prefix, number, low.size()), suffix, hosts);
  }
}

// At the commas that are not inside brackets.
Strings items_of(std::string_view line) {
  std::string text(line);
  bool inside = false;
  for (char& c : text) {
    inside = c == '[' || (inside && c != ']');
    if ((c == ',' || c == ';') && !inside) c = '\n';
  }
  return split(text, "\n");
}

}  // namespace

// Only a number at the end is folded: scontrol takes nothing after a bracket.
std::string fold_hosts(Strings hosts) {
  constexpr std::size_t most_digits = 9;
  drop_common_domain(hosts);
  std::ranges::sort(hosts, natural_less);
  std::map<std::pair<std::string, bool>, Strings> families;
  for (const std::string& host : hosts) {
    const std::size_t split_at = host.find_last_not_of(digits) + 1;
    const bool numbered =
        is_host_name(host) && split_at > 0 && split_at < host.size() && host.size() - split_at <= most_digits;
    families[{numbered ? host.substr(0, split_at) : shell_word(host), numbered}].push_back(host.substr(split_at));
  }
  return join(collect(families,
                      [](const auto& family) {
                        const auto& [prefix, numbered] = family.first;
                        return numbered ? prefix + fold_numbers(family.second) : prefix;
                      }),
              ",");
}

Strings parse_host_list(std::string_view file) {
  const std::string typed = as_typed(file);
  std::string_view text = typed;
  Strings hosts;
  for (int number = 1; !text.empty(); ++number) {
    const auto [whole, rest] = cut(text, '\n');
    text = rest;
    const std::string_view line = trim(cut(whole, '#').first);
    const bool heading = hosts.empty() && is_one_of(lower(line), {"nodelist", "hostnames", "hostname", "hosts", "host",
                                                                  "nodes", "name"});
    if (heading || line.starts_with('[')) continue;  // sinfo's heading, Ansible's groups
    for (const std::string& item : items_of(line)) {
      // Behind a name may come settings, as in MPI's and Ansible's files.
      const Strings parts = filter(split(item, " \t\""), [](const std::string& word) { return !contains(word, "="); });
      try {
        if (parts.size() > 1)
          throw std::invalid_argument("is not one host; separate hosts by commas or lines, and start a title with #");
        if (!parts.empty()) expand("", parts[0], hosts);
      } catch (const std::invalid_argument& error) {
        throw std::invalid_argument(say("line {}: '{}' {}", number, item.substr(0, 60), error.what()));
      }
    }
  }
  if (hosts.empty()) throw std::invalid_argument("names no host");
  return hosts;
}

}  // namespace gdr
