#include "cli/site_policy.hpp"

#include <stdexcept>

#include "cli/options.hpp"
#include "gdr/base/numbers.hpp"
#include "gdr/base/spelling.hpp"

namespace gdr {
namespace {

constexpr std::size_t longest_quote = 60;

bool can_name_gpu(const std::string& entry) {
  const bool is_uuid = lower(entry).starts_with("gpu-") || lower(entry).starts_with("mig-");
  return is_uuid || parse_integer(entry) >= 0 || parse_pci_address(entry);
}

bool can_name_nic(const std::string& entry) {
  if (parse_pci_address(entry)) return true;
  const auto [name, port] = cut(entry, ':');
  const bool has_pattern = name.find_first_of("*?[]{}^=/") != name.npos;
  const bool port_fits = !contains(entry, ":") || parse_integer(port) > 0;
  return !name.empty() && !parse_integer(name) && !has_pattern && port_fits;
}

const PolicyOption& option_named(const ConfigLine& line) {
  if (!line.section.empty()) {
    throw std::invalid_argument(
        say("'{}' is not a policy option; the file has no sections", line.section.substr(0, longest_quote)));
  }
  const std::string typed = line.name.substr(0, longest_quote);
  std::string name = replace_all(lower(typed), "_", "-");
  if (name.starts_with("--")) name.erase(0, 2);
  for (const PolicyOption& option : policy_options()) {
    if (option.name == name) return option;
  }
  const Strings nearest = nearest_words(name, policy_option_names());
  const std::string advice =
      nearest.empty() ? "lines are NAME = VALUE, and comments start with #" : say("did you mean {}?", nearest[0]);
  throw std::invalid_argument(say("'{}' is not a policy option; {}", typed, advice));
}

}  // namespace

Policy parse_typed_policy(const PolicyOptions& options) {
  Policy policy = parse_policy(options);
  for (const std::string& entry : policy.gpus) {
    if (can_name_gpu(entry)) continue;
    throw std::invalid_argument(
        say("gpu: '{}' is not an index, a range such as 0-3, a UUID or a PCI address", entry.substr(0, longest_quote)));
  }
  for (const std::string& entry : policy.nics) {
    if (can_name_nic(entry)) continue;
    throw std::invalid_argument(say("nic: '{}' is not a name such as mlx5_0 or mlx5_0:1, an interface or a PCI address",
                                    entry.substr(0, longest_quote)));
  }
  return policy;
}

PolicyOptions parse_config(const std::string& text) {
  PolicyOptions options;
  for (const ConfigLine& line : config_lines(as_typed(text))) {
    const PolicyOption& option = option_named(line);
    if (option.takes != Takes::nothing && line.values == Strings{"true"})
      throw std::invalid_argument(say("'{}' needs a value", option.name));
    const bool again = options.contains(option.name);
    if (again && option.takes != Takes::list) throw std::invalid_argument(say("'{}' is given twice", option.name));
    options[option.name] += (again ? "," : "") + join(line.values, ",");
  }
  parse_typed_policy(options);
  return options;
}

}  // namespace gdr
