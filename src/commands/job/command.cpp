#include <climits>

#include "base/errors.hpp"
#include "base/numbers.hpp"
#include "commands/command.hpp"
#include "commands/job/log/log.hpp"
#include "commands/job/own_node/own_node.hpp"

namespace gdr {
namespace {

int print_job_report(const JobReport& report, const Options& options) {
  write_output(options.output, render_as(job_formats, options.format, report, style_for(options)));
  return report.exit_status();
}

int typed_pid(const std::string& text) {
  const auto pid = parse_integer(text);
  if (!pid || *pid <= 0 || *pid > INT_MAX) throw Refusal(Exit::usage, say("--pid: '{}' is not a process id", text));
  return static_cast<int>(*pid);
}

int run_job(const Options& options) {
  const bool reads_logs = options.has_flag("log");
  const bool runs_command = !options.command_line.empty();
  const auto pid = options.flag("pid");
  const bool asks_one_thing = std::ranges::count(std::array{reads_logs, runs_command, pid.has_value()}, true) == 1;
  if (!asks_one_thing || (!reads_logs && !options.words.empty()))
    throw Refusal(Exit::usage, "job takes one of -- COMMAND..., --pid PID and --log FILE...");
  if (runs_command) watch_job(options);
  if (pid) return print_job_report(judge_job(inspect_job(typed_pid(*pid))), options);
  const Explanation log = explain_logs(options.words);
  return print_job_report(judge_job(with_own_node(job_in_log(log), log, options.environment)), options);
}

}  // namespace

Command job_command() {
  return {.name = "job",
          .help = "Tell whether a job uses GPUDirect RDMA and, if not, why",
          .formats = format_names(job_formats),
          .words = {.name = "FILES", .help = "More logs of the same job"},
          .flags = {{"pid", "PID", "Look at a running process and its children"},
                    {.name = "log",
                     .placeholder = "FILE...",
                     .help = "Read what the job printed; - is standard input",
                     .is_among_words = true}},
          .takes_command_line = true,
          .run = run_job};
}

}  // namespace gdr
