#include "commands/command.hpp"
#include "base/errors.hpp"
#include "commands/job/log/log.hpp"

namespace gdr {
namespace {

int print_job_report(const JobReport& report, const Options& options) {
  write_output(options.output, render_as(job_formats, options.format, report, style_for(options)));
  return report.exit_status();
}

int run_job(const Options& options) {
  const bool reads_logs = options.has_flag("log");
  const bool runs_command = !options.command_line.empty();
  if (!reads_logs || runs_command) throw Refusal(Exit::usage, "job takes --log FILE...");
  return print_job_report(judge_job(job_in_log(explain_logs(options.words))), options);
}

}  // namespace

Command job_command() {
  return {.name = "job",
          .help = "Tell whether a job uses GPUDirect RDMA and, if not, why",
          .formats = format_names(job_formats),
          .words = {.name = "FILES", .help = "More logs of the same job"},
          .flags = {{.name = "log",
                     .placeholder = "FILE...",
                     .help = "Read what the job printed; - is standard input",
                     .is_among_words = true}},
          .takes_command_line = true,
          .run = run_job};
}

}  // namespace gdr
