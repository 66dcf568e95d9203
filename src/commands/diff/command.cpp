#include "commands/diff/diff.hpp"
#include "commands/fleet/report_files.hpp"
#include "commands/like/good_node.hpp"
#include "commands/timed_run.hpp"

namespace gdr {
namespace {

// This node is examined as the old one was, so that the two can be compared. The old report may come from anyone, so
// it chooses no library to load and no user, and disturbs no busy GPU.
Diff compare_with_this_node(Options options, const Snapshot& before) {
  options.policy =
      options_in(before.json, {"nic", "all-pairs", "bandwidth", "scope", "require", "expect-gpus", "expect-nics",
                               "expect-rails", "expect-rate", "expect-bandwidth", "ignore", "fail"});
  const Policy policy = parse_policy(TimedRun(options).site_policy());
  const bool is_live = before.coverage.depth == Coverage::Depth::live && !options.has_flag("passive");
  const Recording recording = examine({.source = is_live ? &live_node : &passive_node,
                                       .process = {options.environment},
                                       .policy = policy,
                                       .start = Clock::now()});
  return compare_nodes(before, {as_saved(diagnose_like_good_node(recording, policy))});
}

Diff compare_as_typed(const Options& options) {
  const Strings& paths = options.words;
  const auto folders = std::ranges::count_if(paths, is_folder_of_reports);
  if (folders == 2) return compare_folders(paths[0], paths[1]);
  if (folders == 1) throw Refusal(Exit::usage, "a folder of reports can be compared only with another folder");
  const DiffInput before{paths[0], read_report_text(paths[0])};
  if (paths.size() == 1) return compare_with_this_node(options, {report_in(before)});
  return compare_reports(before, {paths[1], read_report_text(paths[1])});
}

int run_diff(const Options& options) {
  const Strings& paths = options.words;
  if (paths.empty() || paths.size() > 2)
    throw Refusal(Exit::usage, "diff takes one report to compare with this node, or two: gdr-doctor diff OLD [NEW]");
  if (paths == Strings{"-", "-"}) throw Refusal(Exit::usage, "only one of OLD and NEW can be standard input");
  if (paths.size() == 2 && options.has_flag("passive"))
    throw Refusal(Exit::usage, "--passive is for a comparison with this node, without NEW");
  try {
    const Diff diff = compare_as_typed(options);
    for (const ReadProblem& problem : diff.left_out)
      print_aside(say("left out: {}: {}", problem.source, problem.reason));
    write_output(options.output, render_as(diff_formats, options.format, diff, style_for(options)));
    return exit_status_of(diff.changes.empty() ? Verdict::ready : Verdict::not_ready);
  } catch (const std::invalid_argument& error) {
    throw Refusal(Exit::bad_input, error.what());
  }
}

}  // namespace

Command diff_command() {
  return {.name = "diff",
          .help = "Show what has changed since a report, and what got worse",
          .formats = format_names(diff_formats),
          .words = {.name = "FILES", .help = "OLD, then NEW (default: this node): reports, captures or folders"},
          .flags = {{"passive", "", "Examine this node by its files only"}},
          .run = run_diff};
}

}  // namespace gdr
