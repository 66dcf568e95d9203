// check, topo and capture: the commands that examine a node, or replay a capture of one.
#include <sys/stat.h>

#include <cstring>

#include "base/limits.hpp"
#include "commands/check/progress_line.hpp"
#include "commands/timed_run.hpp"
#include "sources/capture/capture.hpp"
#include "sources/sysroot/copied_tree.hpp"

namespace gdr {
namespace {

void refuse_contradictions(const Options& options) {
  const bool reads_files_only = options.has_flag("passive") || options.has_flag("sysroot");
  for (const char* name : {"bandwidth", "expect-bandwidth", "prove"}) {
    const auto typed = options.policy.find(name);
    if (reads_files_only && typed != options.policy.end() && typed->second != "false")
      throw Refusal(Exit::usage, say("--{} needs a live run, not --passive or --sysroot", name));
  }
  if (!options.has_flag("from")) return;
  if (reads_files_only) throw Refusal(Exit::usage, "--from cannot be combined with --sysroot or --passive");
  if (options.policy.contains("user"))
    throw Refusal(Exit::usage,
                  "--user cannot be combined with --from: a capture holds the view of the user who made it");
}

Capture replay(TimedRun& run, const std::string& path) {
  PolicyOptions policy = run.site_policy();
  policy.erase("user");
  Capture capture = run.read(path, limits::capture, load_capture);
  policy.merge(capture.policy);
  capture.policy = policy;
  return capture;
}

void require_folder(const TimedRun& run, const std::string& path) {
  const Watchdog watchdog = run.watch_reading(path);
  struct stat status{};
  if (stat(path.c_str(), &status) != 0)
    throw Refusal(Exit::bad_input, say("--sysroot {}: {}", path, std::strerror(errno)));
  if (!S_ISDIR(status.st_mode)) {
    throw Refusal(Exit::bad_input,
                  say("--sysroot {}: is not a folder; unpack an archive first, and give a capture to --from", path));
  }
}

// The node is examined as `usual_source`, unless the options ask for less.
Capture gather(TimedRun& run, const Options& options, const Source& usual_source) {
  refuse_contradictions(options);
  if (const auto path = options.flag("from")) return replay(run, *path);

  const PolicyOptions policy = run.site_policy();
  Examination examination{.source = &usual_source,
                          .process = {options.environment},
                          .policy = parse_policy(policy),
                          .start = options.start};
  if (options.has_flag("passive")) examination.source = &passive_node;
  if (const auto folder = options.flag("sysroot")) {
    require_folder(run, *folder);
    examination.source = &copied_tree;
    examination.root = *folder;
  }
  ProgressLine progress(options.start);
  examination.progress = [&](const std::string& awaited) { progress.update(awaited); };
  return {examine(examination), policy};
}

// A capture comes from outside and may be of any size, so the work on it is held to the timeout as well.
std::unique_ptr<Watchdog> watch_replay(const TimedRun& run, const Options& options) {
  const auto path = options.flag("from");
  if (!path) return nullptr;
  const std::string message = *path + ": could not be judged within the timeout; give it a longer --timeout";
  return std::unique_ptr<Watchdog>(new Watchdog(run.watch(Exit::unknown, message)));
}

Report judge_and_print(const Options& options, const Source& usual_source, std::span<const Format<Report>> formats) {
  TimedRun run(options);
  const Capture capture = gather(run, options, usual_source);
  auto watchdog = watch_replay(run, options);
  Report report = diagnose(capture.recording, parse_policy(capture.policy));
  if (options.has_flag("from")) report.source = "capture";
  const std::string text = render_as(formats, options.format, report, style_for(options));
  watchdog.reset();
  run.write(text);
  return report;
}

int run_check(const Options& options) { return judge_and_print(options, live_node, report_formats).exit_status; }

int run_topo(const Options& options) {
  const Report report = judge_and_print(options, passive_node, topology_formats);
  return report.facts->node.bus_identified.is(true) ? 0 : static_cast<int>(Exit::unknown);
}

int run_capture(const Options& options) {
  TimedRun run(options);
  Capture capture = gather(run, options, live_node);
  auto watchdog = watch_replay(run, options);
  if (!options.has_flag("no-redact")) {
    const auto value_of = [&](const char* name) { return options.environment.value(name); };
    const Strings user_names = collect(std::array{"USER", "LOGNAME", "SUDO_USER", "DOAS_USER"}, value_of);
    capture = redact(std::move(capture), value_of("HOME"), user_names);
  }
  const std::string text = save_capture(capture, style_for(options).pretty);
  watchdog.reset();
  run.write(text);
  return 0;
}

std::vector<Flag> examination_flags() {
  return {{"passive", "", "Read files only; call no driver"},
          {"sysroot", "DIR", "Judge the sys, proc, dev, etc and lib under DIR"},
          {"from", "FILE", "Judge a capture in place of this machine"},
          config_flag()};
}

}  // namespace

Command check_command() {
  return {.name = "check",
          .help = "Run the checks and the live proof (the default)",
          .formats = format_names(report_formats),
          .flags = examination_flags(),
          .policy = policy_option_names(),
          .run = run_check};
}

Command topo_command() {
  return {.name = "topo",
          .help = "Show the PCIe tree and the GPU x NIC matrix",
          .formats = format_names(topology_formats),
          .flags = examination_flags(),
          .policy = policy_option_names(),
          .run = run_topo};
}

Command capture_command() {
  std::vector<Flag> flags = examination_flags();
  flags.push_back({"no-redact", "", "Keep host names, UUIDs, addresses and paths"});
  return {.name = "capture",
          .help = "Save all that a run observes, for --from",
          .formats = {"json"},
          .flags = flags,
          .policy = policy_option_names(),
          .run = run_capture};
}

}  // namespace gdr
