// check, topo and capture: the commands that examine a node, or judge a capture or a ticket's files.
#include <sys/stat.h>

#include <cstring>
#include <filesystem>

#include "base/phrases.hpp"
#include "commands/check/progress_line.hpp"
#include "commands/check/ticket_report.hpp"
#include "commands/like/good_node.hpp"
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

// What is to be judged.
struct Gathered {
  Capture capture;
  std::optional<Ticket> ticket;  // where the recording comes from a ticket's files
  bool is_job_log = false;
};

Gathered read_files(TimedRun& run, const Strings& paths) {
  Gathered gathered;
  PolicyOptions policy = run.site_policy();
  policy.erase("user");
  const Watchdog watchdog = run.watch_reading(some_of(paths));
  GivenFiles given = read_given_files(paths);
  switch (given.kind) {
    case GivenFiles::Kind::unknown: throw Refusal(Exit::bad_input, given.text);
    case GivenFiles::Kind::job_logs: gathered.is_job_log = true; break;
    case GivenFiles::Kind::node:
      gathered.capture.recording = given.ticket.recording;
      gathered.ticket = std::move(given.ticket);
      break;
    case GivenFiles::Kind::own_format: try { gathered.capture = load_capture(given.text);
      } catch (const std::invalid_argument& error) {
        throw Refusal(Exit::bad_input, say("{}: {}", paths.front(), error.what()));
      }
  }
  policy.merge(gathered.capture.policy);
  gathered.capture.policy = policy;
  return gathered;
}

// Unpacking a large sosreport takes minutes, which the usual timeout would not allow.
Options with_time_for_large_files(Options options) {
  const auto is_large = [](const std::string& path) {
    std::error_code error;
    return std::filesystem::file_size(path, error) > 16 * MiB && !error;
  };
  if (std::ranges::any_of(options.words, is_large) && !options.has_flag("config"))
    options.policy.try_emplace("timeout", "900");
  return options;
}

// The log has been read once to learn what it is, and `job` reads it again.
int pass_to_job(Options options) {
  const auto is_on_disk = [](const std::string& path) {
    std::error_code ignored;
    return std::filesystem::is_regular_file(path, ignored);
  };
  const Command job = job_command();
  const bool can_pass = options.command->name == "check" && has(job.formats, options.format) &&
                        std::ranges::all_of(options.words, is_on_disk);
  if (!can_pass)
    throw Refusal(Exit::bad_input, some_of(options.words) + ": is a job's log; give it to gdr-doctor job --log");
  options.command = &job;
  options.flags = {{"log", options.words.front()}};
  return job.run(options);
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
Gathered gather(TimedRun& run, const Options& options, const Source& usual_source) {
  refuse_contradictions(options);
  if (options.has_flag("from")) return read_files(run, options.words);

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
  return {.capture = {examine(examination), policy}};
}

// A capture comes from outside and may be of any size, so the work on it is held to the timeout as well.
std::unique_ptr<Watchdog> watch_replay(const TimedRun& run, const Options& options) {
  const auto path = options.flag("from");
  if (!path) return nullptr;
  const std::string message = *path + ": could not be judged within the timeout; give it a longer --timeout";
  return std::unique_ptr<Watchdog>(new Watchdog(run.watch(Exit::unknown, message)));
}

int judge_and_print(const Options& typed, const Source& usual_source, std::span<const Format<Report>> formats,
                    int (*exit_status)(const Report&)) {
  const Options options = with_time_for_large_files(typed);
  TimedRun run(options);
  const auto [capture, ticket, is_job_log] = gather(run, options, usual_source);
  if (is_job_log) return pass_to_job(typed);
  auto watchdog = watch_replay(run, options);
  const Policy policy = parse_policy(capture.policy);
  Report report = ticket ? judge_ticket(*ticket, policy) : diagnose_like_good_node(capture.recording, policy);
  if (options.has_flag("from") && !ticket) report.source = "capture";
  const std::string text = render_as(formats, options.format, report, style_for(options));
  watchdog.reset();
  const bool shows_notes = options.command->name == "check" && is_one_of(options.format, {"text", "json"});
  if (!shows_notes) std::ranges::for_each(report.notes, print_aside);
  run.write(options.output, text);
  return exit_status(report);
}

int run_check(const Options& options) {
  return judge_and_print(options, live_node, report_formats, [](const Report& report) { return report.exit_status; });
}

int run_topo(const Options& options) {
  return judge_and_print(options, passive_node, topology_formats, [](const Report& report) {
    const Node& node = report.facts->node;
    const bool has_matrix = !node.gpus.empty() && !node.function(node.gpus.front().pci).stated_distances.empty();
    return node.bus_identified.is(true) || has_matrix ? 0 : static_cast<int>(Exit::unknown);
  });
}

int run_capture(const Options& typed) {
  const Options options = with_time_for_large_files(typed);
  TimedRun run(options);
  auto [capture, ticket, is_job_log] = gather(run, options, live_node);
  if (is_job_log) return pass_to_job(typed);
  if (ticket) std::ranges::for_each(ticket->notes, print_aside);
  auto watchdog = watch_replay(run, options);
  if (!options.has_flag("no-redact")) {
    const auto value_of = [&](const char* name) { return options.environment.value(name); };
    const Strings user_names = collect(std::array{"USER", "LOGNAME", "SUDO_USER", "DOAS_USER"}, value_of);
    capture = redact(std::move(capture), value_of("HOME"), user_names);
  }
  const std::string text = save_capture(capture, style_for(options).pretty);
  watchdog.reset();
  run.write(options.output, text);
  return 0;
}

Command examining_command(const char* name, const char* help, const Strings& formats, int (*run)(const Options&)) {
  return {.name = name,
          .help = help,
          .formats = formats,
          .words = {.name = "FILES", .help = "The same as --from; files of one node add up"},
          .flags = {{"passive", "", "Read files only; call no driver"},
                    {"sysroot", "DIR", "Judge the sys, proc, dev, etc and lib under DIR"},
                    {"from", "FILE", "Judge a capture, a bug report, a sosreport or lspci output", true},
                    config_flag()},
          .policy = policy_option_names(),
          .run = run};
}

}  // namespace

Command check_command() {
  return examining_command("check", "Run the checks and the live proof (the default)", format_names(report_formats),
                           run_check);
}

Command topo_command() {
  return examining_command("topo", "Show the PCIe tree and the GPU x NIC matrix", format_names(topology_formats),
                           run_topo);
}

Command capture_command() {
  Command command = examining_command("capture", "Save all that a run observes, for --from", {"json"}, run_capture);
  command.flags.push_back({"no-redact", "", "Keep host names, UUIDs, addresses and paths"});
  return command;
}

}  // namespace gdr
