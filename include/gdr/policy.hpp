#pragma once

#include <map>
#include <span>

#include "gdr/codes.hpp"
#include "gdr/text.hpp"

namespace gdr {

enum class Feature { peermem, dmabuf, gdrcopy, nccl, ucx, ibgda };
constexpr auto names_of(Feature /*unused*/) {
  return std::to_array<std::string_view>({"peermem", "dmabuf", "gdrcopy", "nccl", "ucx", "ibgda"});
}

enum class FailOn { fail, warn, never };
constexpr auto names_of(FailOn /*unused*/) { return std::to_array<std::string_view>({"fail", "warn", "never"}); }

struct Policy {
  Strings gpus, nics;
  bool all_pairs = false, allow_busy = false, bandwidth = false, node_scope = false;
  std::string user;
  std::vector<Feature> required;
  std::optional<std::size_t> expect_gpus, expect_nics;
  std::vector<Code> ignored, escalated;
  FailOn fail_on = FailOn::fail;
  double timeout = 20;
};

// Option name -> value as typed. Flags, config files and captures all give their policy in this form.
using PolicyOptions = std::map<std::string, std::string>;

struct PolicyOption {
  const char* name;
  const char* placeholder;  // null for a switch
  const char* help;
  void (*apply)(Policy&, const std::string& value);

  // Repeating it adds to it.
  bool is_list() const { return placeholder && (contains(placeholder, "LIST") || contains(placeholder, "...")); }
};
std::span<const PolicyOption> policy_options();

// Throws std::invalid_argument, which names the option and the word.
Policy parse_policy(const PolicyOptions& options);

}  // namespace gdr
