#pragma once

#include <functional>
#include <map>
#include <span>

#include "base/text.hpp"
#include "gdr/codes.hpp"

namespace gdr {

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
  Strings required;                                               // routes and libraries, by name
  Strings proved;                                                 // the libraries to run
  std::map<std::string, std::string, std::less<>> library_files;  // by library: the copy that jobs use
  std::string like;                                               // the file of a good node's report
  std::string like_report;                                        // the report in it
  std::optional<std::size_t> expect_gpus;
  std::optional<std::size_t> expect_nics;
  std::optional<std::size_t> expect_rails;
  std::optional<double> expect_rate;       // Gb/s
  std::optional<double> expect_bandwidth;  // Gb/s
  std::vector<Code> ignored;
  std::vector<Code> escalated;
  FailOn fail_on = FailOn::fail;
  double timeout = 20;

  // Empty where none is named.
  std::string file_of(std::string_view library) const {
    const auto found = library_files.find(library);
    return found == library_files.end() ? "" : found->second;
  }
};

// Option name -> value as typed. Flags, config files and captures all give their policy in this form.
using PolicyOptions = std::map<std::string, std::string>;
// Nobody types this one. It holds the report that --like names, so that a capture can be judged without that file.
constexpr const char* like_report_option = "like-report";

// Repeating an option that takes a list adds to the list.
enum class Takes { nothing, value, list };

struct PolicyOption {
  std::string name;
  Takes takes;
  const char* placeholder;
  std::string help;
  std::function<void(Policy&, const std::string& value)> apply;
};
std::span<const PolicyOption> policy_options();
Strings policy_option_names();

// Throws std::invalid_argument, which names the option and the word.
Policy parse_policy(const PolicyOptions& options);

}  // namespace gdr
