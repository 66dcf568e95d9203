#pragma once

#include "commands/command.hpp"

// What people type, in flags and in the config file.
namespace gdr {

// Throws a Refusal that names the mistake.
Options parse_options(Strings arguments);

// These two throw std::invalid_argument, which names the word. They also refuse an entry of --gpu or --nic that no
// device could have as its name, so that a typing mistake does not look like a broken node.
Policy parse_typed_policy(const PolicyOptions& options);
PolicyOptions parse_config(const std::string& text);

struct ConfigLine {
  std::string section;
  std::string name;
  Strings values;  // a name on its own has the value "true"
};
std::vector<ConfigLine> config_lines(const std::string& text);

}  // namespace gdr
