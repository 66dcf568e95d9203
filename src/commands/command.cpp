#include "commands/command.hpp"

#include <unistd.h>

namespace gdr {

const std::vector<Command>& commands() {
  static const std::vector<Command> all{
      check_command(), list_command(),  topo_command(), capture_command(), explain_command(),
      job_command(),   fleet_command(), diff_command(), fabric_command(),
  };
  return all;
}

std::optional<std::string> Options::flag(std::string_view name) const {
  const auto found = flags.find(name);
  if (found == flags.end()) return std::nullopt;
  return found->second;
}

Style style_for(const Options& options) {
  const bool terminal = is_one_of(options.output, {"", "-"}) && isatty(STDOUT_FILENO);
  const bool automatic =
      terminal && options.environment.value("NO_COLOR").empty() && options.environment.value("TERM") != "dumb";
  return {.colour = options.colour == "always" || (options.colour == "auto" && automatic),
          .verbose = options.verbose,
          .pretty = terminal};
}

}  // namespace gdr
