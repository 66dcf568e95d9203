#include <stdexcept>

#include "base/hosts.hpp"
#include "base/numbers.hpp"
#include "base/spelling.hpp"
#include "commands/options.hpp"

namespace gdr {
namespace {

constexpr std::size_t longest_quoted_entry = 60;

bool can_name_gpu(const std::string& entry) {
  const bool is_uuid = lower(entry).starts_with("gpu-") || lower(entry).starts_with("mig-");
  return is_uuid || parse_integer(entry) >= 0 || parse_pci_address(entry);
}

// Words that people write in a list of NICs, and the drivers' names, which NCCL_IB_HCA takes for all their NICs.
bool is_mere_word(std::string_view name) {
  return is_one_of(lower(name), {"all", "any",  "auto", "default", "none",    "null",  "true",    "false",  "yes",
                                 "no",  "on",   "off",  "and",     "or",      "to",    "through", "except", "not",
                                 "mlx", "mlx4", "mlx5", "mlx5_ib", "bnxt_re", "irdma", "efa"});
}

bool is_spelled_as_nic(std::string_view name) {
  return std::ranges::any_of(name, is_letter) && std::ranges::all_of(name, is_host_character) &&
         !contains(name, "..") && is_letter_or_digit(name.front()) && is_letter_or_digit(name.back());
}

bool can_name_nic(const std::string& entry) {
  if (parse_pci_address(entry)) return true;
  const auto [name, port] = cut(entry, ':');
  const bool port_fits = !contains(entry, ":") || parse_integer(port) > 0;
  return is_spelled_as_nic(name) && !is_mere_word(name) && port_fits;
}

// Outside quotes, a comment starts at # or at a ; that follows a blank.
std::string without_comment(const std::string& line) {
  char open_quote = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char c = line[at];
    const bool follows_blank = at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t';
    if (open_quote != 0) {
      if (c == open_quote) open_quote = 0;
    } else if (c == '"' || c == '\'') {
      open_quote = c;
    } else if (c == '#' || (c == ';' && follows_blank)) {
      return line.substr(0, at);
    }
  }
  return line;
}

std::string option_spelling(std::string_view typed) {
  const std::string name = replace_all(lower(typed), "_", "-");
  return name.starts_with("--") ? name.substr(2) : name;
}

// Refuses "expect-gpus: 8" and "expect-gpus 8".
void require_equals_sign(const std::string& line) {
  const Strings before_sign = split(cut(line, '=').first, " \t:");
  const bool has_more_than_a_name = before_sign.size() > 1 || contains(cut(line, '=').first, ":");
  if (before_sign.empty() || !has_more_than_a_name) return;
  const std::string name = option_spelling(before_sign[0]);
  if (!has(policy_option_names(), name)) return;
  throw std::invalid_argument(
      say("'{}' lacks = after the name; write {} = VALUE", trim(line.substr(0, longest_quoted_entry)), name));
}

const PolicyOption& option_named(const ConfigLine& line) {
  if (!line.section.empty()) {
    throw std::invalid_argument(
        say("'{}' is not a policy option; the file has no sections", line.section.substr(0, longest_quoted_entry)));
  }
  const std::string typed = line.name.substr(0, longest_quoted_entry);
  const std::string name = option_spelling(typed);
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
    throw std::invalid_argument(say("gpu: '{}' is not an index, a range such as 0-3, a UUID or a PCI address",
                                    entry.substr(0, longest_quoted_entry)));
  }
  for (const std::string& entry : policy.nics) {
    if (can_name_nic(entry)) continue;
    throw std::invalid_argument(
        say("nic: '{}' is not a name such as mlx5_0 or mlx5_0:1, a range such as mlx5_0-mlx5_3, an interface or a PCI "
            "address",
            entry.substr(0, longest_quoted_entry)));
  }
  return policy;
}

PolicyOptions parse_config(const std::string& text) {
  const Strings statements = collect(split(as_typed(text), "\n"), without_comment);
  for (const std::string& statement : statements) require_equals_sign(statement);
  PolicyOptions options;
  for (const ConfigLine& line : config_lines(join(statements, "\n"))) {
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
