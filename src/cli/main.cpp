#include <unistd.h>

#include <cstdio>
#include <cstdlib>

#include "cli/options.hpp"
#include "gdr/base/errors.hpp"
#include "gdr/base/quoting.hpp"

namespace gdr {
namespace {

int run(const Options& options, Clock::time_point start) {
  if (!options.help.empty()) {
    write_output("", options.help);
    return 0;
  }
  if (options.command == "list") {
    write_output(options.output, options.format == "json"       ? checks_json(style_for(options))
                                 : options.format == "markdown" ? checks_markdown()
                                                                : checks_text());
    return 0;
  }
  if (options.command == "explain") return run_explain(options);
  return options.command == "fleet" ? run_fleet(options) : run_examination(options, start);
}

int complain(const char* message, int status) {
  (void)std::fprintf(stderr, "gdr-doctor: %s\n", printable(message).c_str());
  return status;
}

}  // namespace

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

int main(int argc, char** argv) {
  const auto start = gdr::Clock::now();
  gdr::normalise_process();
  try {
    return gdr::run(gdr::parse_options(argc, argv), start);
  } catch (const gdr::Refusal& refusal) {
    return gdr::complain(refusal.what(), static_cast<int>(refusal.status()));
  } catch (const std::exception& error) {
    return gdr::complain(error.what(), 2);  // such as no memory: unknown, which drains no node
  }
}
