#include "commands/job/log/log.hpp"

#include <utility>

#include "commands/explain/explain.hpp"

namespace gdr {
namespace {

Finding quiet_log(const Explanation& log) {
  const bool has_info = std::ranges::any_of(log.processes, [](const ProcessLog& process) {
    return !process.facts.network.empty() || process.facts.most_ranks > 0;
  });
  Finding finding =
      job_not_observed("The log does not show how the job's GPUs reach other hosts.",
                       "the log needs NCCL_DEBUG=INFO or UCX_PROTO_INFO=y",
                       {"# Run the job again with these. The first is for NCCL and RCCL, the second for UCX and NIXL.",
                        "export NCCL_DEBUG=INFO", "export UCX_PROTO_INFO=y",
                        "# NCCL_DEBUG_SUBSYS, if set, must have INIT or NET. With NCCL_DEBUG_FILE, read those files."});
  finding.evidence = {{"the log", "no channel of NCCL to another host, and no protocol table of UCX"}};
  if (!has_info) return finding;
  finding.message += " From 2.22, NCCL connects only at the first collective, which the job may not have reached.";
  append(finding.fix.steps, {"# This makes NCCL connect at its start:", "export NCCL_RUNTIME_CONNECT=0"});
  finding.headline = "the log shows no connection to another host";
  return finding;
}

Finding too_many_processes() {
  return job_not_observed(
      say("The log has more processes than the limit of {}. The rest were not read.", most_processes),
      "the log has too many processes", {"# Read the log in parts, and add their reports up with gdr-doctor fleet."});
}

// An error is the root cause where it broke GDR or where nothing else is known. Beside an answer, it is a warning.
std::vector<Finding> errors_beside(const Explanation& log, JobAnswer answer) {
  std::vector<Finding> findings;
  for (const Match& match : log.matches) {
    const bool is_error = match.is_error() && (match.breaks_gdr || !log.unrelated_error);
    if (!is_error && answer != JobAnswer::unknown) continue;
    Finding& finding = findings.emplace_back(finding_of(match, log.common_peer));
    if (!is_error) {
      finding.status = Status::info;
    } else if (!match.breaks_gdr && answer != JobAnswer::unknown) {
      finding.status = Status::warn;
    }
  }
  return findings;
}

void add_processes(SeenJob& seen, const Explanation& log) {
  for (const ProcessLog& process : log.processes) {
    const auto& libraries = process.facts.libraries;
    if (process.pid > 0)
      seen.processes.push_back(
          {.host = process.host, .pid = process.pid, .libraries = {libraries.begin(), libraries.end()}});
  }
}

// "the log has 8 of 16 ranks"
Strings gaps_in(const std::vector<HostInLog>& hosts) {
  std::int64_t ranks = 0;
  std::int64_t logged = 0;
  for (const HostInLog& host : hosts) {
    logged += std::ssize(host.gpus);
    for (const ProcessLog* process : host.processes) ranks = std::max(ranks, process->facts.most_ranks);
  }
  return logged < ranks ? Strings{say("the log has {} of {} ranks", logged, ranks)} : Strings();
}

}  // namespace

SeenJob job_in_log(const Explanation& log) {
  const std::vector<HostInLog> hosts = hosts_in_log(log.processes);
  SeenJob seen{.source = "log"};
  for (const HostInLog& host : hosts) {
    const JobAnswer by_itself = host.needs_no_network ? JobAnswer::not_needed : JobAnswer::unknown;
    const auto rows = collect(host.gpus, [](const GpuInLog& gpu) { return gpu.row; });
    const JobAnswer by_gpus = combined(collect(rows, [](const JobGpu& row) { return row.uses_gdr; }));
    // Lines without a prefix belong to no host, and count only if they show something.
    if (host.name.empty() && rows.empty() && hosts.size() > 1) continue;
    append(seen.gpus, rows);
    seen.hosts.push_back({host.name, rows.empty() || by_gpus == JobAnswer::not_needed ? by_itself : by_gpus});
  }
  JobAnswer answer = combined(collect(seen.hosts, [](const JobHost& host) { return host.uses_gdr; }));
  // Such a library does not name its host in every line.
  const auto may_leave_host = [](const ProcessLog& process) {
    return process.facts.has_other_transport && !process.facts.reaches_hosts_by_nvlink;
  };
  if (answer == JobAnswer::not_needed && std::ranges::any_of(log.processes, may_leave_host))
    answer = JobAnswer::unknown;
  add_processes(seen, log);
  if (answer == JobAnswer::yes) seen.caveats = gaps_in(hosts);

  seen.findings = errors_beside(log, answer);
  append(seen.findings, causes_in_log(hosts));
  // They are in the order of their weight, which the judge must keep whatever their scope.
  bool has_failure = false;
  for (Finding& finding : seen.findings) {
    if (finding.status == Status::fail) finding.secondary = std::exchange(has_failure, true);
  }
  if (log.has_too_many_processes) seen.findings.push_back(too_many_processes());
  if (answer != JobAnswer::unknown) return seen;
  seen.findings.push_back(quiet_log(log));
  for (const JobHost& host : seen.hosts) {
    if (host.uses_gdr == JobAnswer::unknown && !host.name.empty())
      seen.findings.back().subjects.emplace_back("", host.name);
  }
  return seen;
}

}  // namespace gdr
