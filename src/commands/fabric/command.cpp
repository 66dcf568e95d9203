#include <unistd.h>

#include "commands/check/progress_line.hpp"
#include "commands/fabric/fabric.hpp"
#include "commands/fabric/membership.hpp"
#include "commands/fabric/presence.hpp"
#include "commands/fabric/run_hosts.hpp"
#include "commands/like/good_node.hpp"
#include "commands/timed_run.hpp"

namespace gdr::fabric {
namespace {

std::optional<double> typed_duration(const Options& options) {
  const std::optional<std::string> text = options.flag("duration");
  if (!text) return std::nullopt;
  char* end = nullptr;
  const double seconds = std::strtod(text->c_str(), &end);
  if (*end == '\0' && seconds >= 0.001 && seconds <= 3600) return seconds;
  throw Refusal(Exit::usage, say("--duration: '{}' is not a number of seconds above 0, up to 3600", *text));
}

// A host meets its partners one after the other, and may have to wait for each. The load may take half the timeout.
double timeout_for_load(double duration, std::size_t host_count) {
  const int visits = host_count == 2 ? 1 : host_count == 3 ? 3 : 6;
  return 2 * visits * 2 * duration;
}

// --duration turns the timing on, and lengthens the timeout unless that was typed too.
Options with_time_for_load(Options options, const Policy& policy, std::size_t host_count) {
  const std::optional<double> duration = typed_duration(options);
  if (!duration) return options;
  const double needed = timeout_for_load(*duration, host_count);
  const bool timeout_is_typed = options.policy.contains("timeout");
  if (timeout_is_typed && policy.timeout < needed)
    throw Refusal(Exit::usage, say("--duration {:g} needs a --timeout of {:g} or more, or none", *duration, needed));
  if (!timeout_is_typed) options.policy["timeout"] = say("{}", std::min(policy.timeout + needed, 86'400.0));
  options.policy["bandwidth"] = "true";
  return options;
}

Wishes wishes_of(const Options& options, const Policy& policy) {
  const std::string memory = lower(options.flag("memory").value_or("gpu"));
  if (!is_one_of(memory, {"gpu", "host"})) throw Refusal(Exit::usage, say("--memory: '{}' is not gpu or host", memory));
  return {.gpu_memory = memory == "gpu",
          .cross_rail = options.has_flag("cross-rail"),
          .bandwidth = policy.bandwidth,
          .load_seconds = typed_duration(options).value_or(std::min(Wishes().load_seconds, policy.timeout / 40))};
}

// The options that say what is tested between hosts. The rest say what a host asks of itself, and may differ.
std::string shared_options(const Options& options, const Policy& policy, const Wishes& wishes) {
  std::string text = wishes.gpu_memory ? "--memory gpu" : "--memory host";
  if (wishes.cross_rail) text += " --cross-rail";
  if (wishes.bandwidth) text += " --bandwidth";
  if (options.has_flag("duration")) text += say(" --duration {:g}", wishes.load_seconds);
  if (policy.expect_bandwidth) text += say(" --expect-bandwidth {:g}", *policy.expect_bandwidth);
  return text;
}

Identity identity_of(const Options& options, const HostList& list, Rank rank, const Examination& examination) {
  const Policy& policy = examination.policy;
  Identity identity{.rank = rank,
                    .names = host_labels(list),
                    .membership = find_membership(examination),
                    .terms = {.version = say("{} (protocol {})", tool_version(), protocol_number),
                              .host_count = static_cast<std::uint32_t>(list.hosts.size()),
                              .options = shared_options(options, policy, wishes_of(options, policy))},
                    .writes_a_file = !report_file_id(options.output).empty()};
  if (identity.membership.names_the_run) return identity;
  identity.terms.host_list = digest_of(list);
  identity.terms.job = job_of(options.environment, list);
  return identity;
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

// Only a host that a majority follows may replace the report on the whole run.
bool must_spare_the_file(const Options& options, const TimedRun& run, const Participant& participant,
                         const Run& records) {
  const std::string file = report_file_id(options.output);
  const std::optional<Goodbye>& goodbye = participant.goodbye();
  if (file.empty() || participant.has_majority()) return false;
  if (goodbye && goodbye->reported) return file == goodbye->report_file;
  const Watchdog watchdog = run.watch_reading(options.output);
  return holds_report_on_this_run(options.output, records, Clock::now() - options.start);
}

int report_and_dismiss(const Options& options, const TimedRun& run, Participant& participant, Run records,
                       const Policy& policy) {
  const bool spares_file = must_spare_the_file(options, run, participant, records);
  if (spares_file && records.whole) {
    records.whole = false;
    records.left_out = true;
  }
  const RunReport report = report_on(std::move(records), policy);
  const bool whole = report.facts.run.whole;
  const Goodbye own_goodbye{whole, report_file_id(options.output), whole && report.facts.missing.empty()};
  const std::string text = render_as(fabric_formats, options.format, report, style_for(options));
  run.write(spares_file ? "" : options.output, text);
  if (participant.goodbye() || participant.is_top()) participant.dismiss(participant.goodbye().value_or(own_goodbye));
  return report.exit_status;
}

// The options hold the site's policy too.
int take_part(const Options& options, const HostList& list) {
  const TimedRun run(options);
  const Policy policy = parse_policy(options.policy);
  const Wishes wishes = wishes_of(options, policy);

  std::optional<ProgressLine> progress(std::in_place, options.start);
  Examination whole{.process = {options.environment}, .policy = policy, .start = options.start};
  whole.progress = [&](const std::string& awaited) { progress->update(awaited); };
  Examination own_check = own_check_of(whole, wishes);
  const Rank rank = own_rank(options, list, own_check);
  if (is_surplus_task(options, list, rank)) return 0;

  Fd listener = listen_as(list.hosts.at(rank));
  const Identity identity = identity_of(options, list, rank, whole);
  own_check.start = Clock::now();
  const Report own_report = diagnose_like_good_node(examine(own_check), own_check.policy);
  HostSetup setup = set_up_host(own_report, rank, wishes);
  Presence presence(whole, list, std::move(listener), std::move(setup.rails), other_user_of(own_report));
  Participant& participant = presence.take_part(identity, std::move(setup.record), wishes);
  Run records = participant.result();
  records.time = own_report.time;
  progress.reset();
  return report_and_dismiss(options, run, participant, std::move(records), policy);
}

int run_fabric(const Options& options) {
  TimedRun run(options);
  const PolicyOptions site_policy = run.site_policy();
  const HostList list = read_host_list(options, run);
  Options settled = with_time_for_load(options, parse_policy(site_policy), list.hosts.size());
  settled.policy.insert(site_policy.begin(), site_policy.end());
  return take_part(settled, list);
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
                    {"duration", "SECONDS",
                     "Load each link for so long in each direction (default: 0.5, with --bandwidth)"},
                    config_flag()},
          .policy = {"gpu", "nic", "allow-busy", "bandwidth", "expect-bandwidth", "user", "ignore", "fail", "fail-on",
                     "timeout"},
          .run = fabric::run_fabric};
}

}  // namespace gdr
