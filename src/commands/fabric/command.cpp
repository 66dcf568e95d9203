#include <unistd.h>

#include <climits>
#include <cstdio>

#include "base/quoting.hpp"
#include "commands/check/progress_line.hpp"
#include "commands/fabric/fabric.hpp"
#include "commands/fabric/run_hosts.hpp"
#include "commands/timed_run.hpp"

namespace gdr::fabric {
namespace {

Wishes wishes_of(const Options& options, const Policy& policy) {
  const std::string memory = lower(options.flag("memory").value_or("gpu"));
  if (!is_one_of(memory, {"gpu", "host"})) throw Refusal(Exit::usage, say("--memory: '{}' is not gpu or host", memory));
  return {.gpu_memory = memory == "gpu", .cross_rail = options.has_flag("cross-rail"), .bandwidth = policy.bandwidth};
}

// The host's own check proves its default pairs and no more. Rates are judged over the wire, not in loopback.
Examination own_check_of(Examination whole, const Wishes& wishes) {
  Policy& policy = whole.policy;
  policy.timeout = Deadlines(Seconds(policy.timeout)).own_check.count();
  policy.all_pairs = false;
  policy.bandwidth = false;
  policy.expect_bandwidth.reset();
  policy.proved.clear();
  whole.use_gpus = wishes.gpu_memory;
  return whole;
}

// Whom the workers become, as those of the host's own check did.
std::optional<Account> other_user_of(const Report& own_report) {
  const auto& account = own_report.facts->node.account;
  if (!account.known() || account->uid == geteuid()) return std::nullopt;
  return *account;
}

HostList read_host_list(const Options& options, const TimedRun& run) {
  const Watchdog watchdog = run.watch_reading(options.flag("hosts").value_or("the host list"));
  return host_list_of(options);
}

// Empty for standard output, and for a device, which each host has of its own.
std::string report_file_of(const Options& options) {
  const std::string& path = options.output;
  if (is_one_of(path, {"", "-"}) || path.starts_with("/dev/")) return "";
  std::array<char, PATH_MAX> folder{};
  const bool relative = !path.starts_with('/') && getcwd(folder.data(), folder.size());
  return std::to_string(checksum(relative ? say("{}/{}", folder.data(), path) : path));
}

// All hosts get the same command line. On a shared file system they would overwrite the report on the whole run, so
// they leave its file alone.
void write_report(const Options& options, const TimedRun& run, Presence& presence, const RunReport& report) {
  const std::string own_file = report_file_of(options);
  const std::string text = render_as(fabric_formats, options.format, report, style_for(options));
  if (!own_file.empty() && own_file == presence.report_file_of_first()) {
    const Watchdog watchdog = run.watch(Exit::cannot_write, "the output could not be written within the timeout");
    write_output("", text);
  } else {
    run.write(text);
  }
  presence.dismiss(report.facts.run.whole ? own_file : presence.report_file_of_first());
}

int run_fabric(const Options& options) {
  TimedRun run(options);
  const Policy policy = parse_policy(run.site_policy());
  const Wishes wishes = wishes_of(options, policy);
  const HostList list = read_host_list(options, run);

  std::optional<ProgressLine> progress(std::in_place, options.start);
  Examination whole{.process = {options.environment}, .policy = policy, .start = options.start};
  whole.progress = [&](const std::string& awaited) { progress->update(awaited); };
  Examination own_check = own_check_of(whole, wishes);
  const Rank rank = own_rank(options, list, own_check);
  if (is_surplus_task(options, list, rank)) return 0;

  Presence presence(list, rank);
  own_check.start = Clock::now();
  const Report own_report = diagnose(examine(own_check), own_check.policy);
  const Identity identity{rank, host_labels(list), run_token(options.environment, list), std::string(tool_version())};
  Run records =
      presence.take_part(identity, set_up_host(own_report, rank, wishes), wishes, whole, other_user_of(own_report));
  records.time = own_report.time;
  progress.reset();

  const RunReport report = report_on(std::move(records), policy);
  write_report(options, run, presence, report);
  return report.exit_status;
}

}  // namespace
}  // namespace gdr::fabric

namespace gdr {

Command fabric_command() {
  return {.name = "fabric",
          .help = "Start on several hosts at once: prove the rails between them",
          .formats = format_names(fabric::fabric_formats),
          .flags = {{"hosts", "FILE|LIST", "All hosts, as HOST or HOST:PORT (default: the Slurm step's)"},
                    {"rank", "N", "This host's place in the list, from 0 (default: by name or address)"},
                    {"memory", "KIND", "gpu, or host to test without GPUs"},
                    {"cross-rail", "", "Also try each rail against another rail"},
                    config_flag()},
          .policy = {"gpu", "nic", "allow-busy", "bandwidth", "expect-bandwidth", "user", "ignore", "fail", "fail-on",
                     "timeout"},
          .run = fabric::run_fabric};
}

}  // namespace gdr
