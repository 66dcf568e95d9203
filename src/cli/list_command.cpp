#include "cli/command.hpp"

namespace gdr {
namespace {

int run_list(const Options& options) {
  write_output(options.output, options.format == "json"       ? checks_json(style_for(options))
                               : options.format == "markdown" ? checks_markdown()
                                                              : checks_text());
  return 0;
}

}  // namespace

Command list_command() {
  return {.name = "list",
          .help = "Show the checks in order, with their codes",
          .formats = {"text", "json", "markdown"},
          .run = run_list};
}

}  // namespace gdr
