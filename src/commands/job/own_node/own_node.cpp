#include "commands/job/own_node/own_node.hpp"

#include <unistd.h>

#include "base/errors.hpp"
#include "os/handles.hpp"
#include "sources/job/rdma_resources.hpp"
#include "sources/job/running_process.hpp"
#include "sources/job/watch.hpp"

namespace gdr {
namespace {

constexpr Seconds time_for_node{10};
constexpr Seconds time_for_report = time_for_node + Seconds(5);

// The node is read once, and finds its libraries and their files by this process's variables.
const ObservedProcess& leading_process(const ObservedJob& job) {
  return *std::ranges::max_element(job.processes, {}, [](const ObservedProcess& process) {
    return std::tuple(!process.calls.empty() || !process.open_nics.empty(), process.libraries.size(),
                      process.has_gpu());
  });
}

void write_report(const ObservedJob& job, const Options& options) {
  const Node node = job.processes.empty() ? Node() : read_own_node({leading_process(job).environment});
  const JobReport report = judge_job(judge_on_node(job, node, own_host_name()));
  const bool is_printed = is_one_of(options.output, {"", "-"});
  const bool is_news = report.uses_gdr != JobAnswer::unknown && report.uses_gdr != JobAnswer::not_needed;
  // While the job runs, its own output is interrupted only for an answer that is new.
  static std::string last_summary;
  if (is_printed && job.vantage == ObservedJob::Vantage::watched_so_far) {
    if (!is_news || std::exchange(last_summary, report.ruling.summary) == report.ruling.summary) return;
  }
  const std::string text = render_as(job_formats, options.format, report, style_for(options));
  try {
    write_output(options.output, text);
  } catch (const Refusal& refusal) {
    // The job cannot be run again for its report.
    print_aside(refusal.what());
    write_all(STDERR_FILENO, text);
  }
}

// The rate of each open NIC between the making of this and `note_rates`.
class TrafficMeter {
 public:
  explicit TrafficMeter(const ObservedJob& job) {
    for (const ObservedProcess& process : job.processes) {
      for (const OpenNic& nic : process.open_nics) {
        if (!before_.contains(nic.name)) before_[nic.name] = {bytes_moved_by(nic.name), Clock::now()};
      }
    }
  }

  void note_rates(ObservedJob& job) const {
    std::map<std::string, std::optional<double>> rates;
    for (const auto& [name, before] : before_) {
      const auto bytes = bytes_moved_by(name);
      if (!before.bytes || bytes < before.bytes) continue;
      const double bits = 8 * static_cast<double>(*bytes - *before.bytes);
      rates[name] = bits / Seconds(Clock::now() - before.time).count() / 1e9;
    }
    for (ObservedProcess& process : job.processes) {
      for (OpenNic& nic : process.open_nics) nic.gigabits = rates[nic.name];
    }
  }

 private:
  struct Reading {
    std::optional<std::int64_t> bytes;
    Clock::time_point time;
  };
  std::map<std::string, Reading> before_;
};

}  // namespace

Node read_own_node(const JudgedProcess& process, const std::string& root) {
  return read_node(examine({.source = &passive_node,
                            .root = root,
                            .process = process,
                            .policy = {.timeout = time_for_node.count()},
                            .start = Clock::now()}));
}

void watch_job(const Options& options) {
  const auto report = [&](const ObservedJob& job) { write_report(job, options); };
  const bool shares_output = is_one_of(options.output, {"-", "/dev/stdout"});
  watch_command(options.command_line, options.environment, report, time_for_report, shares_output);
}

SeenJob inspect_job(int pid) {
  const Watchdog watchdog(time_for_report, static_cast<int>(Exit::unknown),
                          say("process {} could not be read in time; it may be stuck in a driver", pid));
  ObservedJob job = look_from_outside(pid);
  if (job.processes.empty()) return judge_on_node(job, Node(), own_host_name());
  const TrafficMeter meter(job);
  const ObservedProcess& leader = leading_process(job);
  const std::string root = leader.why_unwatched.empty() ? root_folder_of(leader.pid) : "";
  const Node node = read_own_node({leader.environment, leader.pid}, root);
  meter.note_rates(job);
  return judge_on_node(job, node, own_host_name());
}

}  // namespace gdr
