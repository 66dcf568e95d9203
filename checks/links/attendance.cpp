// Who took part, and which rails were never proven.
#include "base/phrases.hpp"
#include "checks/links/run_facts.hpp"

namespace gdr::fabric {
namespace {

// The hosts that the verdict is about.
std::vector<const HostRecord*> hosts_in_view(const RunFacts& facts) {
  const Run& run = facts.run;
  return filter(facts.known_hosts(), [&](const HostRecord* host) { return run.whole || host->rank == run.rank; });
}

std::string absence_text(const Absence& absence) {
  using enum Absence::Reason;
  switch (absence.reason) {
    case silent: return "nothing was heard from it";
    case unreached: return say("it could not be reached: {}", absence.detail);
    case refused: return say("its port is open, but {}; does it run an earlier gdr-doctor?", absence.detail);
    case lost: break;
    default: return absence.detail;
  }
  return say("it left before it was done: {}", absence.detail);
}

std::vector<Absence> find_missing(const Run& run) {
  std::vector<Absence> missing;
  for (std::size_t index = 0; index < run.names.size(); ++index) {
    const auto rank = static_cast<Rank>(index);
    const std::optional<HostRecord>& host = run.records.hosts()[rank];
    const Absence* noted = run.records.absence_of(rank);
    const Absence absence = noted ? *noted : Absence{};
    const bool never_came = !host && (run.whole || noted);
    const bool left_early = host && !host->finished && absence.reason == Absence::Reason::lost;
    if (never_came || left_early) missing.push_back({rank, absence.reason, absence_text(absence)});
  }
  return missing;
}

Strings advice_on(const std::vector<Absence>& missing) {
  using enum Absence::Reason;
  const auto any_is = [&](Absence::Reason reason) { return std::ranges::count(missing, reason, &Absence::reason) > 0; };
  Strings steps;
  if (any_is(other_key)) {
    steps = {"# Hosts that share neither MUNGE nor a home folder need to be given one key.",
             "# Set GDR_DOCTOR_TOKEN to the same secret word on every host, or copy ~/.gdr-doctor.key to each with "
             "mode 0600. The same user must start them all."};
  }
  if (any_is(other_list) || any_is(other_options) || any_is(other_version) || any_is(refused)) {
    steps.emplace_back(
        "# Start the same version of gdr-doctor fabric on every host, with the same host list and options.");
    steps.emplace_back("# Hosts of different jobs work together only where GDR_DOCTOR_TOKEN is set.");
  }
  if (steps.empty() || any_is(silent) || any_is(unreached) || any_is(lost)) {
    steps.emplace_back("# Hosts have about half of --timeout to join, so raise it if they start far apart.");
    steps.emplace_back("# A firewall must let the hosts reach each other's TCP port.");
  }
  return steps;
}

// The most specific reasons come first, since only a few are shown.
Finding absence_finding(const RunFacts& facts) {
  Finding finding{.code = Code::not_observed, .status = Status::unknown, .fix = {.steps = advice_on(facts.missing)}};
  std::vector<Absence> telling_first = facts.missing;
  std::ranges::stable_sort(telling_first, std::greater(), &Absence::reason);
  for (const Absence& absence : telling_first) add_evidence(finding, {facts.run.names[absence.rank], absence.detail});
  return finding;
}

std::string headline_of_absences(const std::vector<Absence>& missing) {
  const auto count = [&](Absence::Reason reason) { return std::ranges::count(missing, reason, &Absence::reason); };
  if (count(Absence::Reason::other_key) == std::ssize(missing)) return "another key on HOSTS";
  if (count(Absence::Reason::lost) == std::ssize(missing)) return "HOSTS left before the end";
  return count(Absence::Reason::lost) == 0 ? "HOSTS did not join" : "HOSTS did not join, or left";
}

void report_missing(RunFacts& facts) {
  Finding finding = absence_finding(facts);
  finding.message = say("{} of {} did not join, or left before the end. The others were tested.",
                        counted(facts.missing.size(), "host"), facts.run.names.size());
  finding.headline = headline_of_absences(facts.missing);
  for (const Absence& absence : facts.missing) finding.subjects.push_back(facts.subject(absence.rank));
  facts.add(std::move(finding));
}

// The others may well have had their run, so they are not blamed.
void report_left_out(RunFacts& facts) {
  Finding finding = absence_finding(facts);
  finding.message =
      "This host did not take part in a whole run. It came too late, was stopped or is unlike the others, or they "
      "never started.";
  finding.headline = "HOSTS had no part in the run";
  finding.subjects = {facts.subject(facts.run.rank)};
  if (finding.evidence.empty()) finding.evidence = {{facts.run.names[facts.run.rank], "it lost touch with the others"}};
  facts.add(std::move(finding));
}

// Such a host was listening in time, and called others or was called by them.
void report_hidden_hosts(RunFacts& facts) {
  const Run& run = facts.run;
  Finding finding{.code = Code::not_observed,
                  .status = Status::warn,
                  .message =
                      "These hosts took part, but some others could not call them, so some links were not "
                      "tested. A firewall is the likeliest reason.",
                  .fix = {.steps = {"# Let every host reach the TCP port of the hosts named, and check that their "
                                    "names resolve alike everywhere. A job's own connections may be stopped too."}}};
  for (const auto& [rank, absence] : run.records.absences()) {
    const std::optional<HostRecord>& host = run.records.hosts()[rank];
    const bool is_hidden = host && host->finished && !host->came_late && absence.reason == Absence::Reason::unreached;
    if (!is_hidden || absence.seen_by >= run.names.size()) continue;
    finding.subjects.push_back(facts.subject(rank));
    add_evidence(finding, {say("{} calling {}", run.names[absence.seen_by], run.names[rank]), absence.detail});
  }
  if (finding.subjects.size() == 1) finding.caveat = say("cannot call {}", finding.subjects[0].host);
  facts.add(std::move(finding));
}

void report_unfinished(RunFacts& facts) {
  Finding finding{.code = Code::probe_timeout,
                  .status = Status::unknown,
                  .message = "The time ran out before these hosts had tested all their links.",
                  .fix = {.steps = {"# Run it again with a larger --timeout."}}};
  for (const HostRecord* host : hosts_in_view(facts)) {
    if (!host->finished && !facts.is_missing(host->rank)) add_subject(finding, facts.subject(host->rank), "not done");
  }
  facts.add(std::move(finding));
}

void check_attendance(RunFacts& facts) {
  facts.missing = find_missing(facts.run);
  const std::optional<HostRecord>& own = facts.run.records.hosts()[facts.run.rank];
  facts.run.left_out = facts.run.left_out && (!facts.missing.empty() || !own || !own->finished);
  if (facts.run.left_out) return report_left_out(facts);
  report_missing(facts);
  report_unfinished(facts);
  report_hidden_hosts(facts);
}

// What the working links have shown of GPU memory.
struct GpuProofs {
  EndSet proven;
  std::map<std::size_t, std::string> why_no_gpu;  // by end number
};

GpuProofs gpu_proofs(const RunFacts& facts) {
  GpuProofs proofs;
  for (const TestedLink& link : facts.links) {
    if (!link.works()) continue;
    if (link.record().gpu_memory) proofs.proven.insert_ends_of(link);
    for (const LinkSide side : both_sides) {
      if (!link.port(side).why_no_gpu.empty()) proofs.why_no_gpu[link.end_number(side)] = link.port(side).why_no_gpu;
    }
  }
  return proofs;
}

// Empty where the rail is proven, or where its host's own check has weighed why it cannot be.
std::string why_rail_is_unproven(const RunFacts& facts, const HostRecord& host, std::size_t index,
                                 const GpuProofs& proofs) {
  const RailRecord& rail = host.rails[index];
  const auto names_it = [&](const Finding& finding) { return has(finding.subjects, Subject(rail.nic)); };
  if (!rail.usable) return std::ranges::any_of(host.findings, names_it) ? "" : "it moved no host memory in loopback";
  const std::size_t end = end_number(host.rank, index);
  if (!facts.working_ends.contains(end)) return "no link passed";
  if (rail.gpu.empty() || proofs.proven.contains(end)) return "";
  const std::string why =
      proofs.why_no_gpu.contains(end) ? proofs.why_no_gpu.at(end) : "no partner had GPU memory to test";
  return "only host memory was moved: " + why;
}

std::string why_host_is_unproven(const HostRecord& host, const Wishes& wishes) {
  const auto has_gpu = [](const RailRecord& rail) { return !rail.gpu.empty(); };
  if (std::ranges::none_of(host.rails, &RailRecord::usable)) return "it has no rail that can be tested";
  if (wishes.gpu_memory && std::ranges::none_of(host.rails, has_gpu)) return "it has no GPU that can be tested";
  return host.proven_alone ? "" : "its own check did not pass";
}

void check_coverage(RunFacts& facts) {
  const GpuProofs proofs = gpu_proofs(facts);
  Finding finding{.code = Code::not_observed,
                  .status = Status::unknown,
                  .message = "These rails were not proven between hosts, though nothing was seen to fail.",
                  .fix = {.steps = {"# A rail is tested only with the same rail of another host, so give all hosts the "
                                    "same GPUs and NICs. Each must be able to reach the others' TCP port."}}};
  const auto note = [&](Rank rank, const std::string& nic, const std::string& why) {
    if (!why.empty()) add_subject(finding, facts.subject(rank, nic), why);
  };
  const std::vector<const HostRecord*> hosts = hosts_in_view(facts);
  for (const HostRecord* host : hosts) {
    note(host->rank, "", why_host_is_unproven(*host, facts.run.wishes));
    for (std::size_t rail = 0; rail < host->rails.size(); ++rail)
      note(host->rank, host->rails[rail].nic, why_rail_is_unproven(facts, *host, rail, proofs));
  }
  facts.all_proven =
      finding.subjects.empty() && facts.missing.empty() && std::ranges::all_of(hosts, &HostRecord::finished);
  const auto explains_it = [](const Finding& other) {
    return other.status == Status::fail || (other.status == Status::unknown && !other.secondary);
  };
  if (std::ranges::none_of(facts.findings, explains_it)) facts.add(std::move(finding));
}

}  // namespace
}  // namespace gdr::fabric

namespace gdr::checks {

extern const Check fabric_attendance{
    .id = "fabric.attendance",
    .title = "Every host joins, and stays to the end",
    .codes = {Code::not_observed, Code::probe_timeout},
    .run_between_hosts = fabric::check_attendance,
};

extern const Check fabric_coverage{
    .id = "fabric.coverage",
    .title = "Every rail is proven with another host",
    .codes = {Code::not_observed},
    .run_between_hosts = fabric::check_coverage,
};

}  // namespace gdr::checks
