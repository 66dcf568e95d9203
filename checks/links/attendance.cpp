// Who took part, and which rails were never proven.
#include "base/phrases.hpp"
#include "checks/links/run_facts.hpp"

namespace gdr::fabric {
namespace {

// The hosts that the verdict speaks of.
std::vector<const HostRecord*> hosts_in_view(const RunFacts& facts) {
  const Run& run = facts.run;
  return filter(facts.known_hosts(), [&](const HostRecord* host) { return run.whole || host->rank == run.rank; });
}

std::string absence_text(const Absence& absence) {
  using enum Absence::Reason;
  switch (absence.reason) {
    case silent: return "nothing was heard from it";
    case unreached: return say("it could not be reached: {}", absence.detail);
    case refused: return say("its port is open, but {}; is its token or host list another?", absence.detail);
    case other_list: return say("its host list has {}", absence.detail);
    case other_version: return say("it runs version {}", absence.detail);
    case lost: break;
  }
  return say("it left before it was done: {}", absence.detail);
}

std::vector<Absence> find_missing(const Run& run) {
  std::vector<Absence> missing;
  for (std::size_t index = 0; index < run.names.size(); ++index) {
    const auto rank = static_cast<Rank>(index);
    const std::optional<HostRecord>& host = run.records.hosts()[rank];
    const auto noted = run.records.absences().find(rank);
    const bool is_noted = noted != run.records.absences().end();
    const Absence absence = is_noted ? noted->second : Absence{.rank = rank};
    const bool never_came = !host && (run.whole || is_noted);
    const bool left_early = host && !host->finished && absence.reason == Absence::Reason::lost;
    if (never_came || left_early) missing.push_back({rank, absence.reason, absence_text(absence)});
  }
  return missing;
}

void report_missing(RunFacts& facts) {
  const Run& run = facts.run;
  Finding finding{
      .code = Code::not_observed,
      .status = Status::unknown,
      .message = say("{} of {} did not join, or left before the end. The others were tested.",
                     counted(facts.missing.size(), "host"), run.names.size()),
      .fix =
          {.steps = {"# Start the same version of gdr-doctor fabric on every host, with the same host list and token.",
                     "# Hosts have about half of --timeout to join, so raise it if they start far apart.",
                     "# A firewall must let the hosts reach each other's TCP port."}},
      .headline = "missing "};
  for (const Absence& absence : facts.missing) {
    finding.subjects.push_back(facts.subject(absence.rank));
    add_evidence(finding, {run.names[absence.rank], absence.detail});
  }
  facts.add(std::move(finding));
}

void report_unfinished(RunFacts& facts) {
  Finding finding{.code = Code::probe_timeout,
                  .status = Status::unknown,
                  .message = "The time ran out before these hosts had tested all their links.",
                  .fix = {.steps = {"# Run it again with a larger --timeout."}}};
  for (const HostRecord* host : hosts_in_view(facts)) {
    if (host->finished || facts.is_missing(host->rank)) continue;
    finding.subjects.push_back(facts.subject(host->rank));
    add_evidence(finding, {facts.run.names[host->rank], "not done"});
  }
  facts.add(std::move(finding));
}

void check_attendance(RunFacts& facts) {
  facts.missing = find_missing(facts.run);
  report_missing(facts);
  report_unfinished(facts);
}

// What the working links of one rail have shown.
struct RailProof {
  bool gpu_memory = false;
  std::string why_no_gpu;
};
using RailProofs = std::map<std::size_t, RailProof>;  // by end number

RailProofs rail_proofs(const RunFacts& facts) {
  RailProofs proofs;
  for (const TestedLink& link : facts.working_links()) {
    for (const LinkSide side : both_sides) {
      RailProof& proof = proofs[link.end_number(side)];
      proof.gpu_memory = proof.gpu_memory || link.record().gpu_memory;
      if (!link.port(side).why_no_gpu.empty()) proof.why_no_gpu = link.port(side).why_no_gpu;
    }
  }
  return proofs;
}

// Empty where the rail is proven, or where its host's own check has weighed why it cannot be.
std::string why_rail_is_unproven(const HostRecord& host, std::size_t index, const RailProofs& proofs) {
  const RailRecord& rail = host.rails[index];
  const auto names_it = [&](const Finding& finding) { return has(finding.subjects, Subject(rail.nic)); };
  if (!rail.usable) return std::ranges::any_of(host.findings, names_it) ? "" : "it moved no host memory in loopback";
  const auto proof = proofs.find(end_number(host.rank, index));
  if (proof == proofs.end()) return "no link passed";
  if (rail.gpu.empty() || proof->second.gpu_memory) return "";
  const std::string& why = proof->second.why_no_gpu;
  return "only host memory was moved: " + (why.empty() ? "no partner had GPU memory to test" : why);
}

std::string why_host_is_unproven(const HostRecord& host, const Wishes& wishes) {
  const auto has_gpu = [](const RailRecord& rail) { return !rail.gpu.empty(); };
  if (std::ranges::none_of(host.rails, &RailRecord::usable)) return "it has no rail that can be tested";
  if (wishes.gpu_memory && std::ranges::none_of(host.rails, has_gpu)) return "it has no GPU that can be tested";
  return host.proven_alone ? "" : "its own check did not pass";
}

void check_coverage(RunFacts& facts) {
  const RailProofs proofs = rail_proofs(facts);
  Finding finding{.code = Code::not_observed,
                  .status = Status::unknown,
                  .message = "These rails were not proven between hosts, though nothing was seen to fail.",
                  .fix = {.steps = {"# A rail is tested only with the same rail of another host, so give all hosts the "
                                    "same GPUs and NICs. Each must be able to reach the others' TCP port."}}};
  const auto note = [&](Rank rank, const std::string& nic, const std::string& why) {
    if (why.empty()) return;
    finding.subjects.push_back(facts.subject(rank, nic));
    add_evidence(finding, {std::string(trim(say("{} {}", facts.run.names[rank], nic))), why});
  };
  const std::vector<const HostRecord*> hosts = hosts_in_view(facts);
  for (const HostRecord* host : hosts) {
    note(host->rank, "", why_host_is_unproven(*host, facts.run.wishes));
    for (std::size_t rail = 0; rail < host->rails.size(); ++rail)
      note(host->rank, host->rails[rail].nic, why_rail_is_unproven(*host, rail, proofs));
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
