#pragma once

#include <map>
#include <span>

#include "base/text.hpp"
#include "gdr/codes.hpp"

namespace gdr {

enum class Feature { peermem, dmabuf, gdrcopy, nccl, ucx, ibgda };
constexpr auto names_of(Feature /*unused*/) {
  return std::to_array<std::string_view>({"peermem", "dmabuf", "gdrcopy", "nccl", "ucx", "ibgda"});
}

enum class FailOn { fail, warn, never };
constexpr auto names_of(FailOn /*unused*/) { return std::to_array<std::string_view>({"fail", "warn", "never"}); }

struct Policy {
  Strings gpus;
  Strings nics;
  bool all_pairs = false;
  bool allow_busy = false;
  bool bandwidth = false;
  bool node_scope = false;
  std::string user;
  std::vector<Feature> required;
  std::vector<Feature> proved;  // the libraries to run: nccl, gdrcopy
  std::string nccl_library;
  std::optional<std::size_t> expect_gpus;
  std::optional<std::size_t> expect_nics;
  std::optional<std::size_t> expect_rails;
  std::optional<double> expect_rate;       // Gb/s
  std::optional<double> expect_bandwidth;  // Gb/s
  std::vector<Code> ignored;
  std::vector<Code> escalated;
  FailOn fail_on = FailOn::fail;
  double timeout = 20;
};

// Option name -> value as typed. Flags, config files and captures all give their policy in this form.
using PolicyOptions = std::map<std::string, std::string>;

// Repeating an option that takes a list adds to the list.
enum class Takes { nothing, value, list };

struct PolicyOption {
  const char* name;
  Takes takes;
  const char* placeholder;
  const char* help;
  void (*apply)(Policy&, const std::string& value);
};
std::span<const PolicyOption> policy_options();
Strings policy_option_names();

// Throws std::invalid_argument, which names the option and the word.
Policy parse_policy(const PolicyOptions& options);

}  // namespace gdr
