#include "commands/command.hpp"
#include "base/errors.hpp"
#include "base/limits.hpp"
#include "commands/diff/diff.hpp"

namespace gdr {
namespace {

int run_diff(const Options& options) {
  if (options.words.size() != 2)
    throw Refusal(Exit::usage, "diff takes two reports or captures: gdr-doctor diff OLD NEW");
  const std::string& old_path = options.words[0];
  const std::string& new_path = options.words[1];
  if (old_path == "-" && new_path == "-") throw Refusal(Exit::usage, "only one of OLD and NEW can be standard input");
  try {
    const DiffInput before{old_path, read_input(old_path, limits::capture)};
    const DiffInput after{new_path, read_input(new_path, limits::capture)};
    const Diff diff = compare_reports(before, after);
    write_output(options.output, render_as(diff_formats, options.format, diff, style_for(options)));
    return exit_status_of(diff.changes.empty() ? Verdict::ready : Verdict::not_ready);
  } catch (const std::invalid_argument& error) {
    throw Refusal(Exit::bad_input, error.what());
  }
}

}  // namespace

Command diff_command() {
  return {.name = "diff",
          .help = "Show what differs between two reports or captures",
          .formats = format_names(diff_formats),
          .words = {.name = "FILES", .help = "OLD and NEW: --json reports or captures; - is standard input"},
          .run = run_diff};
}

}  // namespace gdr
