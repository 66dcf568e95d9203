#include "commands/command.hpp"

namespace gdr {
namespace {

int run_list(const Options& options) {
  write_output(options.output, render_as(check_list_formats, options.format, registry(), style_for(options)));
  return 0;
}

}  // namespace

Command list_command() {
  return {.name = "list",
          .help = "Show the checks in order, with their codes",
          .formats = format_names(check_list_formats),
          .run = run_list};
}

}  // namespace gdr
