#pragma once

#include "checks/job/observed.hpp"
#include "core/judge.hpp"
#include "core/pages/render.hpp"

// What a job did, whether it was watched, inspected from outside or read from its log.
namespace gdr {

enum class JobAnswer { yes, partly, no, not_needed, unknown };
constexpr auto names_of(JobAnswer /*unused*/) {
  return std::to_array<std::string_view>({"yes", "partly", "no", "not-needed", "unknown"});
}

// The answer for a whole, from those for its parts. Parts that need no network do not count, and one part that is
// unknown keeps the whole from `yes` and `not-needed`.
JobAnswer combined(const std::vector<JobAnswer>& parts);
// The verdict that gives the answer's exit status, and its group in `fleet`.
Verdict verdict_for(JobAnswer answer);

struct JobNic {
  std::string name;
  std::optional<double> gigabits;  // the rate of its port
  bool is_front_end = false;       // the node has faster NICs that are meant for jobs
};

// A row of the page. What was not seen is empty.
struct JobGpu {
  std::string host;
  std::optional<int> index;  // as nvidia-smi numbers it
  std::string pci;
  std::vector<std::int64_t> pids;
  std::vector<JobNic> nics;
  Strings routes;  // dmabuf, peermem or data-direct; gdr for any of these; host-memory; tcp
  JobAnswer uses_gdr = JobAnswer::unknown;

  // "GPU 1", or "GPU 0000:3c:00.0".
  std::string label() const;
  Subject subject() const { return {pci.empty() ? label() : pci, host}; }
};

// It has no command line and no environment, since those may hold secrets.
struct JobProcess {
  std::string host;
  std::int64_t pid = 0;
  Strings libraries;               // such as "NCCL 2.27.7"
  std::vector<JobCall> calls;      // of a process that was watched
  std::vector<OpenNic> open_nics;  // of one that was seen from outside
};

struct JobHost {
  std::string name;
  JobAnswer uses_gdr = JobAnswer::unknown;
  std::optional<Code> root_cause;
};

struct SeenJob {
  std::string source;  // watched, pid or log
  // A host's own answer counts only where none of its GPUs has one other than `not-needed`.
  std::vector<JobHost> hosts;
  std::vector<JobProcess> processes;
  std::vector<JobGpu> gpus;
  // What keeps GDR from being used is `fail`, and what keeps it from being seen is `unknown`. With several hosts, each
  // subject names its host.
  std::vector<Finding> findings;
  Strings caveats;  // for the last line of a pass
};

struct JobReport {
  SeenJob seen;  // its findings have moved to the ruling
  std::string time;
  JobAnswer uses_gdr = JobAnswer::unknown;
  Ruling ruling;

  // For a job that gdr-doctor did not start.
  int exit_status() const { return exit_status_of(verdict_for(uses_gdr)); }
};

// Something keeps the job's use of GDR from being seen.
Finding job_not_observed(std::string message, std::string headline, Strings steps);

// Adds a warning for each front-end NIC, and `job-without-gdr` where no finding says why GDR is not used.
JobReport judge_job(SeenJob seen, const Policy& policy = {});

// Whether the fix needs nothing but a change to the job: a variable, or a line of its pod or image.
bool user_can_fix(const Finding& finding);

std::string job_text(const JobReport& report, const Style& style);
std::string job_json(const JobReport& report, const Style& style);
std::string job_line(const JobReport& report, const Style& style);

inline constexpr std::array job_formats{Format<JobReport>{"text", job_text}, Format<JobReport>{"json", job_json},
                                        Format<JobReport>{"line", job_line}};

constexpr std::string_view job_schema = "gdr-doctor.job/1";
// The check that a job's own findings are reported under.
constexpr const char* job_check = "job.gdr";

}  // namespace gdr
