// What is known of the hosts themselves: their own faults, who took part, and which rails were never proven.
#include "base/phrases.hpp"
#include "checks/links/checks.hpp"

namespace gdr::fabric {
namespace {

std::vector<const HostRecord*> known_hosts(const Run& run) {
  std::vector<const HostRecord*> hosts;
  for (const std::optional<HostRecord>& host : run.records.hosts()) {
    if (host) hosts.push_back(&*host);
  }
  return hosts;
}

// The hosts that the verdict speaks of.
std::vector<const HostRecord*> hosts_in_view(const Run& run) {
  return filter(known_hosts(run), [&](const HostRecord* host) { return run.whole || host->rank == run.rank; });
}

// Another host's fix is text from outside, and for that host alone, so none of it can be run by pasting.
Strings commented_advice(const Strings& advice) {
  Strings steps{"# Run gdr-doctor on the hosts named for the details. On the first of them, it advises:"};
  for (const std::string& step : advice) steps.push_back(held_back(step));
  if (advice.empty()) steps = {"# Run gdr-doctor on the hosts named for the details and the fix."};
  return steps;
}

// A port that has no link or address on any host is simply not in use, as long as other rails are.
bool is_unused_everywhere(const HostRecord& host, const LocalFault& fault, const std::set<std::size_t>& in_use) {
  const auto rail = std::ranges::find(host.rails, fault.nic, &RailRecord::nic);
  const bool unconnected = fault.code == name_of(Code::port_down) || fault.code == name_of(Code::roce_gid_missing);
  return unconnected && rail != host.rails.end() && !in_use.contains(rail->position) &&
         std::ranges::any_of(host.rails, &RailRecord::usable);
}

void judge_local_faults(Judgement& judgement) {
  const Run& run = judgement.run;
  std::set<std::size_t> positions_in_use;
  for (const HostRecord* host : known_hosts(run)) {
    for (const RailRecord& rail : host->rails) {
      if (rail.usable) positions_in_use.insert(rail.position);
    }
  }
  std::map<std::pair<Code, Status>, std::pair<Finding, std::set<Place>>> groups;
  for (const HostRecord* host : known_hosts(run)) {
    for (const LocalFault& fault : host->faults) {
      const Code code = find_code(fault.code).value_or(Code::not_observed);
      Status status = fault.fails ? Status::fail : Status::unknown;
      if (is_unused_everywhere(*host, fault, positions_in_use)) status = Status::warn;
      auto& [finding, places] = groups[{code, status}];
      if (places.empty()) {
        finding = {.code = code,
                   .status = status,
                   .message = say("The host's own check says: {}.", entry(code).title),
                   .fix = {.steps = commented_advice(fault.advice)}};
      }
      places.insert({host->rank, fault.nic});
      add_evidence(finding, {run.names[host->rank], fault.message});
    }
  }
  for (auto& [key, group] : groups) add_finding(judgement, "fabric.hosts", std::move(group.first), group.second);
}

// A rail that a host lacks altogether cannot fail, so it is counted.
void judge_rail_counts(Judgement& judgement) {
  const Run& run = judgement.run;
  std::map<std::size_t, std::size_t, std::greater<>> hosts_by_count;
  for (const HostRecord* host : known_hosts(run)) ++hosts_by_count[host->rails_on_host];
  if (hosts_by_count.size() < 2) return;
  const std::size_t usual =
      std::ranges::max_element(hosts_by_count, {}, [](const auto& entry) { return entry.second; })->first;
  Finding finding{.code = Code::device_count_low,
                  .status = Status::warn,
                  .message = say("Other hosts have {}, and these have fewer.", counted(usual, "rail")),
                  .fix = {.steps = {"# If the hosts should be alike, look for a card that has left the bus or lost its "
                                    "driver: compare gdr-doctor topo on them."}}};
  std::set<Place> places;
  for (const HostRecord* host : known_hosts(run)) {
    if (host->rails_on_host >= usual || !host->faults.empty()) continue;
    places.insert({host->rank});
    add_evidence(finding, {run.names[host->rank], counted(host->rails_on_host, "rail")});
  }
  add_finding(judgement, "fabric.hosts", std::move(finding), places);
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

void report_missing(Judgement& judgement) {
  const Run& run = judgement.run;
  Finding finding{
      .code = Code::not_observed,
      .status = Status::unknown,
      .message = say("{} of {} did not join, or left before the end. The others were tested.",
                     counted(judgement.missing.size(), "host"), run.names.size()),
      .fix = {
          .steps = {"# Start the same version of gdr-doctor fabric on every host, with the same host list and token.",
                    "# Hosts have about half of --timeout to join, so raise it if they start far apart.",
                    "# A firewall must let the hosts reach each other's TCP port."}}};
  std::set<Place> places;
  for (const Absence& absence : judgement.missing) {
    places.insert({absence.rank});
    add_evidence(finding, {run.names[absence.rank], absence.detail});
  }
  add_finding(judgement, "fabric.attendance", std::move(finding), places);
}

void report_unfinished(Judgement& judgement) {
  const Run& run = judgement.run;
  Finding finding{.code = Code::probe_timeout,
                  .status = Status::unknown,
                  .message = "The time ran out before these hosts had tested all their links.",
                  .fix = {.steps = {"# Run it again with a larger --timeout."}}};
  std::set<Place> places;
  for (const HostRecord* host : hosts_in_view(run)) {
    if (host->finished || std::ranges::binary_search(judgement.missing, host->rank, {}, &Absence::rank)) continue;
    places.insert({host->rank});
    add_evidence(finding, {run.names[host->rank], "not done"});
  }
  add_finding(judgement, "fabric.attendance", std::move(finding), places);
}

// What the working links of one rail have shown.
struct RailProof {
  bool gpu_memory = false;
  std::string why_no_gpu;
};

std::map<Place, RailProof> rail_proofs(const Judgement& judgement) {
  std::map<Place, RailProof> proofs;
  for (const Link& link : working_links(judgement)) {
    for (const Side side : both_sides) {
      RailProof& proof = proofs[link.place(side)];
      proof.gpu_memory = proof.gpu_memory || link.record().gpu_memory;
      if (!link.port(side).why_no_gpu.empty()) proof.why_no_gpu = link.port(side).why_no_gpu;
    }
  }
  return proofs;
}

}  // namespace

void judge_hosts(Judgement& judgement) {
  judge_local_faults(judgement);
  judge_rail_counts(judgement);
}

void judge_attendance(Judgement& judgement) {
  judgement.missing = find_missing(judgement.run);
  report_missing(judgement);
  report_unfinished(judgement);
}

void judge_coverage(Judgement& judgement) {
  const Run& run = judgement.run;
  const std::map<Place, RailProof> proofs = rail_proofs(judgement);
  Finding finding{.code = Code::not_observed,
                  .status = Status::unknown,
                  .message = "These rails were not proven between hosts, though nothing was seen to fail.",
                  .fix = {.steps = {"# A rail is tested only with the same rail of another host, so give all hosts the "
                                    "same GPUs and NICs. Each must be able to reach the others' TCP port."}}};
  std::set<Place> places;
  const auto lacks_proof = [&](const Place& place, const std::string& why) {
    places.insert(place);
    add_evidence(finding, {std::string(trim(say("{} {}", run.names[place.rank], place.nic))), why});
  };
  for (const HostRecord* host : hosts_in_view(run)) {
    const auto rails = filter(host->rails, [](const RailRecord& rail) { return rail.usable; });
    const auto has_gpu = [](const RailRecord& rail) { return !rail.gpu.empty(); };
    if (rails.empty()) {
      lacks_proof({host->rank}, "it has no rail that can be tested");
    } else if (run.wishes.gpu_memory && std::ranges::none_of(rails, has_gpu)) {
      lacks_proof({host->rank}, "it has no GPU that can be tested");
    }
    for (const RailRecord& rail : rails) {
      const Place place{host->rank, rail.nic};
      const auto proof = proofs.find(place);
      if (proof == proofs.end()) {
        lacks_proof(place, "no link passed");
      } else if (has_gpu(rail) && !proof->second.gpu_memory) {
        const std::string& why = proof->second.why_no_gpu;
        lacks_proof(place, "only host memory was moved: " + (why.empty() ? "no partner had GPU memory to test" : why));
      }
    }
  }
  add_finding(judgement, "fabric.coverage", std::move(finding), places);
}

}  // namespace gdr::fabric
