#pragma once

#include "commands/command.hpp"

// All that needs CLI11, whose header is slow to compile.
namespace gdr {

// Throws a Refusal that names the mistake.
Options parse_options(Strings arguments);

struct ConfigLine {
  std::string section;
  std::string name;
  Strings values;  // a name on its own has the value "true"
};
std::vector<ConfigLine> config_lines(const std::string& text);

}  // namespace gdr
