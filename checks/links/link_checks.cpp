// What the links show: failures and unlike MTUs.
#include "checks/links/causes.hpp"
#include "checks/links/run_facts.hpp"
#include "checks/links/suspects.hpp"

namespace gdr::fabric {
namespace {

// Says which end of a link has a setting that fewer hosts share on that rail.
class OddEndFinder {
 public:
  explicit OddEndFinder(const RunFacts& facts) : facts_(facts) {}

  std::optional<LinkSide> odd_end(const TestedLink& link, Trait trait) {
    const auto hosts_like = [&](LinkSide side) {
      return vote_on(trait).count({link.rail(side).position, trait(link.rail(side))});
    };
    if (hosts_like(LinkSide::from) == hosts_like(LinkSide::to)) return std::nullopt;
    return std::ranges::min(both_sides, {}, hosts_like);
  }

 private:
  using RailVote = Vote<std::pair<std::size_t, std::string>>;  // by position and value

  const RailVote& vote_on(Trait trait) {
    const auto [vote, is_new] = votes_.try_emplace(trait);
    if (!is_new) return vote->second;
    for (const HostRecord* host : facts_.known_hosts()) {
      for (const RailRecord& rail : host->rails) vote->second.cast({rail.position, trait(rail)});
    }
    return vote->second;
  }

  const RunFacts& facts_;
  std::map<Trait, RailVote> votes_;
};

std::string end_text(const TestedLink& link, LinkSide side, Trait differing) {
  const RailRecord& rail = link.rail(side);
  const PortView& port = link.port(side);
  Strings parts;
  if (differing) parts.push_back(differing(rail));
  if (!port.address.empty()) parts.push_back(say("{} in {}", port.address, port.subnet));
  if (port.mtu != 0) parts.push_back(say("RDMA MTU {}", port.mtu));
  return join(parts, ", ");
}

class LinkJudge {
 public:
  explicit LinkJudge(RunFacts& facts) : facts_(facts), run_(facts.run), odd_ends_(facts) {}

  void run() {
    find_interrupted_ends();
    for (TestedLink& link : facts_.links) {
      link.status = weigh(link);
      if (link.works()) facts_.working_ends.insert_ends_of(link);
    }
    set_split_links_aside();
    accuse_ends();
    for (auto& [cause, finding] : findings_) facts_.add(std::move(finding));
  }

 private:
  void find_interrupted_ends() {
    for (const LinkRecord& link : run_.records.links()) {
      if (!link.failure || !link.failure->interruption) continue;
      const LinkEnd& end = link.end(link.failure->side);
      interrupted_.emplace(end.rank, end.rail);
    }
  }

  // A transfer towards a process that has just died fails too, and says nothing of the wire.
  bool has_vanished(const LinkEnd& end) const {
    return facts_.is_missing(end.rank) || interrupted_.contains({end.rank, end.rail});
  }

  LinkStatus weigh(const TestedLink& link) {
    const LinkRecord& record = link.record();
    if (!record.failure) return LinkStatus::works;
    Diagnosis diagnosis = diagnose_link(link);
    if (finding_for(diagnosis.cause).status != Status::fail) {
      for (const LinkSide side : both_sides) {
        if (diagnosis.at_fault.value_or(side) == side) accuse(link, side, diagnosis);
      }
      return LinkStatus::untested;
    }
    if (diagnosis.cause != Cause::wrong_bytes && (has_vanished(record.from) || has_vanished(record.to)))
      return LinkStatus::untested;
    if (diagnosis.differing) diagnosis.at_fault = odd_ends_.odd_end(link, diagnosis.differing);
    failed_.push_back({link, diagnosis});
    return LinkStatus::fails;
  }

  // The most telling cause among the links that a split explains is added to its message.
  void set_split_links_aside() {
    if (failed_.empty()) return;
    SplitFinder splits(facts_);
    std::optional<Cause> reason;
    std::erase_if(failed_, [&](const BadLink& bad) {
      const Cause cause = bad.diagnosis.cause;
      if (!may_part_groups(cause) || !splits.explains(bad.link)) return false;
      reason = std::min(reason.value_or(cause), cause);
      return true;
    });
    if (!reason) return;
    Finding split = splits.finding();
    if (reason != Cause::no_answer) split.message += " Between them: " + finding_for(*reason).message;
    facts_.add(std::move(split));
  }

  // One end has one cause: the most telling among those of its links.
  void accuse_ends() {
    const std::vector<BlamedEnd> blames = blame_ends(failed_, facts_.working_ends);
    std::map<std::size_t, Cause> cause_of_end;
    for (const auto& [index, side] : blames) {
      const Cause cause = failed_[index].diagnosis.cause;
      Cause& kept = cause_of_end.try_emplace(failed_[index].link.end_number(side), cause).first->second;
      kept = std::min(kept, cause);
    }
    for (const auto& [index, side] : blames) {
      const auto& [link, diagnosis] = failed_[index];
      if (cause_of_end[link.end_number(side)] == diagnosis.cause) accuse(link, side, diagnosis);
    }
  }

  void accuse(const TestedLink& link, LinkSide side, const Diagnosis& diagnosis) {
    const auto [entry, is_new] = findings_.try_emplace(diagnosis.cause);
    Finding& finding = entry->second;
    if (is_new) finding = finding_for(diagnosis.cause);
    finding.subjects.push_back(link.subject(side));
    add_evidence(finding, {link.name(), link.failure_text()});
    if (!is_new || finding.status != Status::fail) return;
    for (const LinkSide end : both_sides) {
      const Subject subject = link.subject(end);
      add_evidence(finding, {say("{} {}", subject.host, subject.device), end_text(link, end, diagnosis.differing)});
    }
  }

  RunFacts& facts_;
  const Run& run_;
  OddEndFinder odd_ends_;
  std::set<std::pair<Rank, std::uint8_t>> interrupted_;  // rank and rail
  std::vector<BadLink> failed_;
  std::map<Cause, Finding> findings_;
};

void check_links(RunFacts& facts) { LinkJudge(facts).run(); }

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
