#include "commands/command.hpp"
#include "base/errors.hpp"
#include "base/limits.hpp"
#include "commands/check/ticket_report.hpp"
#include "commands/diff/diff.hpp"

namespace gdr {
namespace {

DiffInput read_side(const std::string& path) {
  const auto of_ticket = report_on_ticket_file(path);
  return {path, of_ticket ? *of_ticket : read_input(path, limits::capture)};
}

int run_diff(const Options& options) {
  if (options.words.size() != 2)
    throw Refusal(Exit::usage, "diff takes two reports or captures: gdr-doctor diff OLD NEW");
  const std::string& old_path = options.words[0];
  const std::string& new_path = options.words[1];
  if (old_path == "-" && new_path == "-") throw Refusal(Exit::usage, "only one of OLD and NEW can be standard input");
  try {
    const DiffInput before = read_side(old_path);
    const DiffInput after = read_side(new_path);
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
          .words = {.name = "FILES", .help = "OLD and NEW: reports, captures or bug reports; - is standard input"},
          .run = run_diff};
}

}  // namespace gdr
