#include "gdr/policy.hpp"

#include <cstdlib>
#include <stdexcept>

#include "base/algorithms.hpp"
#include "base/json_shape.hpp"
#include "base/numbers.hpp"
#include "gdr/library.hpp"

namespace gdr {
namespace {

Strings list(const std::string& value) { return split(value, ", \t"); }

// An empty list of devices is most likely an unset shell variable; it must not mean "all".
Strings devices(const std::string& value) {
  Strings names = list(value);
  if (names.empty()) throw std::invalid_argument("the list is empty");
  return names;
}

[[noreturn]] void reject(const std::string& word, std::string_view expected) {
  throw std::invalid_argument(say("'{}' is not {}", word, expected));
}

// A range becomes its indices, and "GPU3", as reports write it, becomes "3". Any other entry stays as it is.
Strings gpu_entries(const std::string& value) {
  constexpr std::int64_t highest_index = 1023;
  Strings entries;
  for (const std::string& entry : devices(value)) {
    const bool is_label = lower(entry).starts_with("gpu") && parse_integer(entry.substr(3)) >= 0 && entry[3] != '-';
    const auto [from, to] = cut(entry, '-');
    const std::int64_t first = parse_integer(from).value_or(-1);
    const std::int64_t last = parse_integer(to).value_or(-1);
    if (first >= 0 && first <= last && last <= highest_index) {
      for (std::int64_t index = first; index <= last; ++index) entries.push_back(std::to_string(index));
    } else {
      entries.push_back(is_label ? entry.substr(3) : entry);
    }
  }
  return entries;
}

// The names that "mlx5_0-mlx5_3" or "mlx5_0-3" stands for. Any other entry stands for itself: a site may call an
// interface "rail0-1", so the short form is a range only after one of the usual prefixes.
Strings nics_in_range(const std::string& entry) {
  constexpr std::int64_t highest_number = 1023;
  auto [from, to] = cut(entry, '-');
  const std::string prefix(from.substr(0, from.find_last_not_of("0123456789") + 1));
  const bool is_usual = lower(prefix).starts_with("mlx") ||
                        is_one_of(lower(prefix), {"bnxt_re", "efa_", "eth", "ib", "ionic_", "irdma", "rdma"});
  const bool repeats_prefix = !prefix.empty() && to.starts_with(prefix);
  if (repeats_prefix) to.remove_prefix(prefix.size());
  const auto first = parse_integer(from.substr(prefix.size()));
  const auto last = parse_integer(to);
  if (!first || !last || !(repeats_prefix || is_usual)) return {entry};
  if (*first > *last || *last > highest_number) reject(entry, "a range such as mlx5_0-mlx5_3");
  Strings names;
  for (std::int64_t number = *first; number <= *last; ++number) names.push_back(prefix + std::to_string(number));
  return names;
}

// "all" names none, which leaves every NIC in scope.
Strings nic_entries(const std::string& value) {
  if (lower(value) == "all") return {};
  Strings entries;
  for (const std::string& entry : devices(value)) append(entries, nics_in_range(entry));
  return entries;
}

bool yes_or_no(const std::string& value) {
  if (is_one_of(lower(value), {"true", "yes", "on", "1"})) return true;
  if (is_one_of(lower(value), {"false", "no", "off", "0"})) return false;
  reject(value, "true or false");
}

FailOn fail_on_level(const std::string& word) {
  if (const auto level = from_name<FailOn>(lower(word))) return *level;
  reject(word, "one of fail, warn, never");
}

std::vector<Code> code_list(const std::string& value) {
  return collect(list(value), [](const std::string& word) {
    if (const auto found = find_code(word)) return *found;
    const Strings near = nearest_codes(word);
    reject(word, near.empty() ? "a finding code; gdr-doctor list shows them" : "a finding code; nearest: " + near[0]);
  });
}

std::size_t count(const std::string& value) {
  const auto number = parse_integer(value);
  if (!number || *number < 0) reject(value, "a count");
  return static_cast<std::size_t>(*number);
}

double positive_number(const std::string& value, double most, std::string_view expected) {
  char* end = nullptr;
  const double number = std::strtod(value.c_str(), &end);
  if (*end != '\0' || !(number > 0 && number <= most)) reject(value, expected);
  return number;
}

double seconds(const std::string& value) {
  return positive_number(value, 86'400, "a number of seconds above 0, up to 86400");
}

double gigabits_per_second(const std::string& value) {
  return positive_number(value, 100'000, "a rate in Gb/s, such as 400");
}

Strings provable_words() {
  Strings names;
  for (const Library* library : libraries()) {
    if (library->proof.run) names.emplace_back(library->name);
  }
  return names;
}

Strings requirable_words() {
  Strings names{std::string(name_of(Route::peermem)), std::string(name_of(Route::dmabuf))};
  for (const Library* library : libraries()) {
    if (!library->name.empty()) names.emplace_back(library->name);
  }
  return names;
}

Strings choices(const std::string& value, const Strings& known) {
  return collect(list(value), [&](const std::string& word) {
    if (!has(known, lower(word))) reject(word, "one of " + join(known, ", "));
    return lower(word);
  });
}

std::string file_name(const std::string& value) {
  if (value.empty()) reject(value, "a file");
  return value;
}

// A capture from anyone may hold this text.
std::string json_within_limits(const std::string& text) {
  if (check_json_limits(text) != 0) throw std::invalid_argument("holds a report of a good node that is cut short");
  return text;
}

bool is_node_scope(const std::string& value) {
  if (!is_one_of(lower(value), {"all", "node"})) reject(value, "one of all, node");
  return lower(value) == "node";
}

std::string user(const std::string& value) {
  if (value.empty()) reject(value, "a user");
  return value;
}

using Value = const std::string&;

PolicyOption file_option(const Library& library) {
  return {say("{}-library", library.name), Takes::value, "FILE",
          say("The copy of {} that jobs use", cut(library.soname, '.').first), [&library](Policy& policy, Value value) {
            policy.library_files[std::string(library.name)] = file_name(value);
          }};
}

template <class Member, class Parsed>
auto sets(Member Policy::* member, Parsed (*parse)(Value)) {
  return [=](Policy& policy, Value value) { policy.*member = parse(value); };
}

std::vector<PolicyOption> all_options() {
  std::vector<PolicyOption> options{
      {"gpu", Takes::list, "LIST", "Only these GPUs, by nvidia-smi index or range, UUID or PCI address",
       sets(&Policy::gpus, gpu_entries)},
      {"nic", Takes::list, "LIST", "Only these NICs, by RDMA name or range, interface name or PCI address",
       sets(&Policy::nics, nic_entries)},
      {"all-pairs", Takes::nothing, "", "Prove every GPU with every active NIC", sets(&Policy::all_pairs, yes_or_no)},
      {"allow-busy", Takes::nothing, "", "Also probe GPUs on which jobs are running",
       sets(&Policy::allow_busy, yes_or_no)},
      {"bandwidth", Takes::nothing, "", "Also time the transfer, GPU memory against host memory",
       sets(&Policy::bandwidth, yes_or_no)},
      {"prove", Takes::list, "LIST", "Also run the real library: " + join(provable_words(), ", "),
       [](Policy& policy, Value value) { policy.proved = choices(value, provable_words()); }},
  };
  for (const Library* library : libraries()) {
    if (library->has_file_option) options.push_back(file_option(*library));
  }
  const std::vector<PolicyOption> of_the_verdict{
      {"like", Takes::value, "FILE", "Fail where this node has less than the good node of this report",
       sets(&Policy::like, file_name)},
      {"user", Takes::value, "NAME|UID", "For root: judge permissions and run the proof as this user",
       sets(&Policy::user, user)},
      {"scope", Takes::value, "all|node", "With node, a fault of this process alone gives unknown",
       sets(&Policy::node_scope, is_node_scope)},
      {"require", Takes::list, "LIST", "Fail without these: " + join(requirable_words(), ", "),
       [](Policy& policy, Value value) { policy.required = choices(value, requirable_words()); }},
      {"expect-gpus", Takes::value, "N", "Fail with fewer GPUs on the bus", sets(&Policy::expect_gpus, count)},
      {"expect-nics", Takes::value, "N", "Fail with fewer active NICs", sets(&Policy::expect_nics, count)},
      {"expect-rails", Takes::value, "N", "Fail with fewer active rails", sets(&Policy::expect_rails, count)},
      {"expect-rate", Takes::value, "GBPS", "Fail a rail whose port runs slower",
       sets(&Policy::expect_rate, gigabits_per_second)},
      {"expect-bandwidth", Takes::value, "GBPS", "Time the transfer, and fail a rail that is slower",
       sets(&Policy::expect_bandwidth, gigabits_per_second)},
      {"ignore", Takes::list, "CODE,...", "Turn these findings into notes", sets(&Policy::ignored, code_list)},
      {"fail", Takes::list, "CODE,...", "Turn these warnings into failures", sets(&Policy::escalated, code_list)},
      {"fail-on", Takes::value, "fail|warn|never", "What gives exit status 1 (default: fail)",
       sets(&Policy::fail_on, fail_on_level)},
      {"timeout", Takes::value, "SECONDS", "Limit for the whole run (default: 20)", sets(&Policy::timeout, seconds)},
  };
  append(options, of_the_verdict);
  return options;
}

}  // namespace

std::span<const PolicyOption> policy_options() {
  static const std::vector<PolicyOption> table = all_options();
  return table;
}

Strings policy_option_names() {
  return collect(policy_options(), [](const PolicyOption& option) { return option.name; });
}

Policy parse_policy(const PolicyOptions& options) {
  Policy policy;
  for (const auto& [name, value] : options) {
    if (name == like_report_option) {
      policy.like_report = json_within_limits(value);
      continue;
    }
    const auto option = std::ranges::find(policy_options(), name, &PolicyOption::name);
    if (option == policy_options().end()) throw std::invalid_argument(say("'{}' is not a policy option", name));
    try {
      option->apply(policy, value);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(say("{}: {}", name, error.what()));
    }
  }
  if (policy.expect_bandwidth) policy.bandwidth = true;
  for (const Library* library : libraries()) {
    if (library->needs_every_nic && has(policy.required, library->name)) policy.all_pairs = true;
  }
  return policy;
}

}  // namespace gdr
