#include "gdr/base/policy.hpp"

#include <cstdlib>
#include <stdexcept>

#include "gdr/base/algorithms.hpp"
#include "gdr/base/numbers.hpp"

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

bool yes_or_no(const std::string& value) {
  if (is_one_of(lower(value), {"true", "yes", "on", "1"})) return true;
  if (is_one_of(lower(value), {"false", "no", "off", "0"})) return false;
  reject(value, "true or false");
}

template <class Enum>
Enum choice(const std::string& word) {
  if (const auto value = from_name<Enum>(lower(word))) return *value;
  const auto names = names_of(Enum{});
  reject(word, "one of " + join(Strings(names.begin(), names.end()), ", "));
}

Code code(const std::string& word) {
  if (const auto found = find_code(word)) return *found;
  const Strings near = nearest_codes(word);
  reject(word, near.empty() ? "a finding code; gdr-doctor list shows them" : "a finding code; nearest: " + near[0]);
}

std::size_t count(const std::string& value) {
  const auto number = parse_integer(value);
  if (!number || *number < 0) reject(value, "a count");
  return static_cast<std::size_t>(*number);
}

double seconds(const std::string& value) {
  char* end = nullptr;
  const double number = std::strtod(value.c_str(), &end);
  if (*end != '\0' || !(number > 0 && number <= 86400)) reject(value, "a number of seconds above 0, up to 86400");
  return number;
}

double gigabits_per_second(const std::string& value) {
  char* end = nullptr;
  const double number = std::strtod(value.c_str(), &end);
  if (*end != '\0' || !(number > 0 && number <= 100'000)) reject(value, "a rate in Gb/s, such as 400");
  return number;
}

Feature provable(const std::string& word) {
  const auto feature = from_name<Feature>(lower(word));
  if (feature != Feature::nccl && feature != Feature::gdrcopy) reject(word, "one of nccl, gdrcopy");
  return *feature;
}

std::string file_name(const std::string& value) {
  if (value.empty()) reject(value, "a file");
  return value;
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
constexpr auto table = std::to_array<PolicyOption>({
    {"gpu", "LIST", "Only these GPUs, by nvidia-smi index, UUID or PCI address",
     [](Policy& p, Value v) { p.gpus = devices(v); }},
    {"nic", "LIST", "Only these NICs, by RDMA name, interface name or PCI address",
     [](Policy& p, Value v) { p.nics = devices(v); }},
    {"all-pairs", nullptr, "Prove every GPU with every active NIC",
     [](Policy& p, Value v) { p.all_pairs = yes_or_no(v); }},
    {"allow-busy", nullptr, "Also probe GPUs on which jobs are running",
     [](Policy& p, Value v) { p.allow_busy = yes_or_no(v); }},
    {"bandwidth", nullptr, "Also time the transfer, GPU memory against host memory",
     [](Policy& p, Value v) { p.bandwidth = yes_or_no(v); }},
    {"prove", "LIST", "Also run the real library: nccl, gdrcopy",
     [](Policy& p, Value v) { p.proved = collect(list(v), provable); }},
    {"nccl-library", "FILE", "The copy of libnccl that jobs use",
     [](Policy& p, Value v) { p.nccl_library = file_name(v); }},
    {"user", "NAME|UID", "For root: judge permissions and run the proof as this user",
     [](Policy& p, Value v) { p.user = user(v); }},
    {"scope", "all|node", "With node, a fault of this process alone gives unknown",
     [](Policy& p, Value v) { p.node_scope = is_node_scope(v); }},
    {"require", "LIST", "Fail without these: peermem, dmabuf, gdrcopy, nccl, ucx, ibgda",
     [](Policy& p, Value v) { p.required = collect(list(v), choice<Feature>); }},
    {"expect-gpus", "N", "Fail with fewer GPUs on the bus", [](Policy& p, Value v) { p.expect_gpus = count(v); }},
    {"expect-nics", "N", "Fail with fewer active NICs", [](Policy& p, Value v) { p.expect_nics = count(v); }},
    {"expect-rate", "GBPS", "Fail a rail whose port runs slower",
     [](Policy& p, Value v) { p.expect_rate = gigabits_per_second(v); }},
    {"expect-bandwidth", "GBPS", "Time the transfer, and fail a rail that is slower",
     [](Policy& p, Value v) { p.expect_bandwidth = gigabits_per_second(v); }},
    {"ignore", "CODE,...", "Turn these findings into notes",
     [](Policy& p, Value v) { p.ignored = collect(list(v), code); }},
    {"fail", "CODE,...", "Turn these warnings into failures",
     [](Policy& p, Value v) { p.escalated = collect(list(v), code); }},
    {"fail-on", "fail|warn|never", "What gives exit status 1 (default: fail)",
     [](Policy& p, Value v) { p.fail_on = choice<FailOn>(v); }},
    {"timeout", "SECONDS", "Limit for the whole run (default: 20)", [](Policy& p, Value v) { p.timeout = seconds(v); }},
});

}  // namespace

std::span<const PolicyOption> policy_options() { return table; }

Policy parse_policy(const PolicyOptions& options) {
  Policy policy;
  for (const auto& [name, value] : options) {
    const auto* option = std::ranges::find(table, name, &PolicyOption::name);
    if (option == table.end()) throw std::invalid_argument(say("'{}' is not a policy option", name));
    try {
      option->apply(policy, value);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(say("{}: {}", name, error.what()));
    }
  }
  if (policy.expect_bandwidth) policy.bandwidth = true;
  return policy;
}

}  // namespace gdr
