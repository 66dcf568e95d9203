#pragma once

#include "gdr/base/policy.hpp"
#include "gdr/formats/render.hpp"
#include "gdr/system/system.hpp"

namespace gdr {

struct Options {
  std::string command = "check";
  std::string format, output, colour = "auto";
  bool verbose = false;

  bool passive = false, no_redact = false;
  std::optional<std::string> sysroot, from, config;
  PolicyOptions policy;  // from flags

  Strings words;  // explain's, or fleet's paths
  std::optional<std::string> log, hosts;
  std::optional<std::int64_t> max_age;
  bool keywords = false;

  std::string help;  // or the version: print this, and do nothing else
};

// Throws a Refusal that names the mistake.
Options parse_options(int argc, const char* const* argv);
// The options in a config file. Throws std::invalid_argument, which names the word.
PolicyOptions parse_config(const std::string& text);

Style style_for(const Options& options);

// Each returns the exit status.
int run_examination(const Options& options, Clock::time_point start);
int run_explain(const Options& options);
int run_fleet(const Options& options);

}  // namespace gdr
