#include "commands/command.hpp"

#include <unistd.h>

#include <cstdlib>

namespace gdr {

const std::vector<Command>& commands() {
  static const std::vector<Command> all{
      check_command(),   list_command(),  topo_command(), capture_command(),
      explain_command(), fleet_command(), diff_command(), fabric_command(),
  };
  return all;
}

std::optional<std::string> Options::flag(std::string_view name) const {
  const auto found = flags.find(name);
  if (found == flags.end()) return std::nullopt;
  return found->second;
}

std::string environment_variable(const char* name) {
  const char* value = std::getenv(name);
  return value ? value : "";
}

Style style_for(const Options& options) {
  const bool terminal = is_one_of(options.output, {"", "-"}) && isatty(STDOUT_FILENO);
  const bool automatic = terminal && environment_variable("NO_COLOR").empty() && environment_variable("TERM") != "dumb";
  return {.colour = options.colour == "always" || (options.colour == "auto" && automatic),
          .verbose = options.verbose,
          .pretty = terminal};
}

}  // namespace gdr
