#include "cli/command.hpp"

#include <unistd.h>

#include <cstdlib>

#include "cli/options.hpp"

namespace gdr {

const std::vector<Command>& commands() {
  static const std::vector<Command> all{
      check_command(),
      list_command(),
      topo_command(),
      capture_command(),
      explain_command(),
      {.name = "fleet",
       .help = "Sum up many reports: who is broken, and what differs",
       .formats = {"text", "json", "csv"},
       .words = {.name = "PATH", .help = "Files or folders of --json reports; - is standard input"},
       .flags = {{"hosts", "FILE", "The hosts that should have answered"},
                 {"max-age", "AGE", "Older reports are stale: seconds, or 90m, 12h, 7d"}},
       .run = run_fleet},
  };
  return all;
}

std::optional<std::string> Options::flag(std::string_view name) const {
  const auto found = flags.find(name);
  if (found == flags.end()) return std::nullopt;
  return found->second;
}

Style style_for(const Options& options) {
  const auto variable = [](const char* name) {
    const char* value = std::getenv(name);
    return std::string(value ? value : "");
  };
  const bool terminal = is_one_of(options.output, {"", "-"}) && isatty(STDOUT_FILENO);
  const bool automatic = terminal && variable("NO_COLOR").empty() && variable("TERM") != "dumb";
  return {.colour = options.colour == "always" || (options.colour == "auto" && automatic),
          .verbose = options.verbose,
          .pretty = terminal};
}

}  // namespace gdr
