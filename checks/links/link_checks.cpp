// What the links show: failures and unlike MTUs.
#include "checks/links/suspects.hpp"

namespace gdr::fabric {
namespace {

using RailVote = Vote<std::pair<std::size_t, std::string>>;  // by position and value

// The end whose setting fewer hosts share on that rail. `votes` keeps each count for the next link.
std::optional<LinkSide> odd_end(const RunFacts& facts, const TestedLink& link, Trait trait,
                                std::map<Trait, RailVote>& votes) {
  RailVote& vote = votes[trait];
  if (vote.choices() == 0) {
    for (const HostRecord* host : facts.known_hosts()) {
      for (const RailRecord& rail : host->rails) vote.cast({rail.position, trait(rail)});
    }
  }
  const auto hosts_like = [&](LinkSide side) { return vote.count({link.rail(side).position, trait(link.rail(side))}); };
  if (hosts_like(LinkSide::from) == hosts_like(LinkSide::to)) return std::nullopt;
  return std::ranges::min(both_sides, {}, hosts_like);
}

std::string end_text(const TestedLink& link, LinkSide side, Trait differing) {
  const RailRecord& rail = link.rail(side);
  const PortView& port = link.port(side);
  Strings parts;
  if (differing) parts.push_back(differing(rail));
  if (!port.address.empty()) parts.push_back(say("{} in {}", port.address, port.subnet));
  if (port.mtu != 0) parts.push_back(say("RDMA MTU {}", port.mtu));
  return join(parts, ", ");
}

using FindingsByCause = std::map<Cause, Finding>;

void accuse(const BadLink& bad, LinkSide side, FindingsByCause& findings) {
  const auto& [link, diagnosis] = bad;
  const auto [entry, is_new] = findings.try_emplace(diagnosis.cause);
  Finding& finding = entry->second;
  if (is_new) finding = finding_for(diagnosis.cause);
  finding.subjects.push_back(link.subject(side));
  add_evidence(finding, {link.name(), link.failure_text()});
  if (!is_new || finding.status != Status::fail) return;
  for (const LinkSide end : both_sides)
    add_evidence(finding, {end_name(link.subject(end)), end_text(link, end, diagnosis.differing)});
}

// One end has one cause: the earliest among those of its links.
void accuse_ends(const std::vector<BlamedEnd>& blames, FindingsByCause& findings) {
  std::map<std::size_t, Cause> cause_of_end;
  for (const auto& [bad, side] : blames) {
    Cause& kept = cause_of_end.try_emplace(bad.link.end_number(side), bad.diagnosis.cause).first->second;
    kept = std::min(kept, bad.diagnosis.cause);
  }
  for (const auto& [bad, side] : blames) {
    if (cause_of_end[bad.link.end_number(side)] == bad.diagnosis.cause) accuse(bad, side, findings);
  }
}

EndSet interrupted_ends(const Records& records) {
  EndSet ends;
  for (const LinkRecord& link : records.links()) {
    if (!link.failure || !link.failure->interruption) continue;
    const LinkEnd& end = link.end(link.failure->side);
    if (end.rail < most::list_items) ends.insert(end_number(end.rank, end.rail));
  }
  return ends;
}

// Gives each link its status, and returns those that fail. A link that could not be tested is accused at once.
std::vector<BadLink> weigh_links(RunFacts& facts, FindingsByCause& findings) {
  const EndSet interrupted = interrupted_ends(facts.run.records);
  std::map<Trait, RailVote> votes;
  std::vector<BadLink> failed;
  for (TestedLink& link : facts.links) {
    if (!link.record().failure) {
      facts.working_ends.insert_ends_of(link);
      continue;
    }
    link.status = LinkStatus::untested;
    Diagnosis diagnosis = diagnose_link(link);
    // A transfer towards a process that has just died fails too, and says nothing of the wire.
    const auto has_vanished = [&](LinkSide side) {
      return facts.is_missing(link.end(side).rank) || interrupted.contains(link.end_number(side));
    };
    if (finding_for(diagnosis.cause).status != Status::fail) {
      for (const LinkSide side : both_sides) {
        if (diagnosis.may_blame(side)) accuse({link, diagnosis}, side, findings);
      }
    } else if (diagnosis.cause == Cause::wrong_bytes || std::ranges::none_of(both_sides, has_vanished)) {
      link.status = LinkStatus::fails;
      if (diagnosis.differing) diagnosis.at_fault = odd_end(facts, link, diagnosis.differing, votes);
      failed.push_back({link, diagnosis});
    }
  }
  return failed;
}

void check_links(RunFacts& facts) {
  FindingsByCause findings;
  std::vector<BadLink> failed = weigh_links(facts, findings);
  report_split(facts, failed);
  accuse_ends(blame_ends(failed, facts.working_ends), findings);
  for (auto& [cause, finding] : findings) facts.add(std::move(finding));
}

// Both ends use the smaller MTU, as NCCL does, so such a link works.
void check_mtus(RunFacts& facts) {
  EndSet counted_ends;
  Vote<std::uint16_t> mtus;
  for (const TestedLink& link : facts.links) {
    if (!link.works()) continue;
    for (const LinkSide side : both_sides) {
      if (!counted_ends.contains(link.end_number(side))) mtus.cast(link.port(side).mtu);
    }
    counted_ends.insert_ends_of(link);
  }
  Finding finding{.code = Code::roce_mtu_mismatch,
                  .status = Status::warn,
                  .message =
                      "The two ends of a rail have different MTUs. NCCL uses the smaller one, which is slower, "
                      "and programs that do not agree on one fail at the first large message.",
                  .fix = {.steps = {"# Give the NIC's interface the MTU of the other hosts, in the site's network "
                                    "configuration. The switch port must allow it too."}}};
  for (const TestedLink& link : facts.links) {
    const std::uint16_t from = link.port(LinkSide::from).mtu;
    const std::uint16_t to = link.port(LinkSide::to).mtu;
    if (!link.works() || from == to) continue;
    // The rarer MTU is the wrong one; of two that are as common, the smaller.
    const bool from_is_odd = std::pair(mtus.count(from), from) < std::pair(mtus.count(to), to);
    finding.subjects.push_back(link.subject(from_is_odd ? LinkSide::from : LinkSide::to));
    add_evidence(finding, {link.name(), say("RDMA MTU {} and {}", from, to)});
  }
  facts.add(std::move(finding));
}

}  // namespace
}  // namespace gdr::fabric

namespace gdr::checks {

extern const Check fabric_links{
    .id = "fabric.links",
    .title = "Bytes cross each rail to other hosts",
    .codes = {Code::fabric_split, Code::peer_unreachable, Code::roce_gid_missing, Code::roce_mtu_mismatch,
              Code::transfer_failed, Code::data_corrupt, Code::probe_timeout, Code::probe_crashed, Code::not_observed},
    .run_between_hosts = fabric::check_links,
};

extern const Check fabric_mtu{
    .id = "fabric.mtu",
    .title = "Both ends of a link have the same MTU",
    .codes = {Code::roce_mtu_mismatch},
    .run_between_hosts = fabric::check_mtus,
};

}  // namespace gdr::checks
