#include "base/errors.hpp"
#include "commands/options.hpp"

namespace gdr {
namespace {

int run(const Strings& arguments, char** variables, Clock::time_point start) {
  Options options = parse_options(arguments);
  if (!options.help.empty()) {
    write_output("", options.help);
    return 0;
  }
  options.start = start;
  for (char** entry = variables; entry && *entry; ++entry) options.environment.entries.emplace_back(*entry);
  return options.command->run(options);
}

}  // namespace
}  // namespace gdr

int main(int argc, char** argv, char** variables) {
  const auto start = gdr::Clock::now();
  gdr::normalise_process();
  try {
    return gdr::run({argv + std::min(argc, 1), argv + argc}, variables, start);
  } catch (const gdr::Refusal& refusal) {
    gdr::print_aside(refusal.what());
    return static_cast<int>(refusal.status());
  } catch (const std::exception& error) {
    gdr::print_aside(error.what());
    return static_cast<int>(gdr::Exit::unknown);  // a failure of this program, such as no memory, is not the node's
  }
}
