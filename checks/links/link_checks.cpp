// What the links show: failures, unlike MTUs and low rates.
#include "checks/links/causes.hpp"
#include "checks/links/checks.hpp"
#include "checks/links/suspects.hpp"

namespace gdr::fabric {
namespace {

// Says which end of a link has a setting that fewer hosts share on that rail.
class Majority {
 public:
  explicit Majority(const Run& run) : run_(run) {}

  std::optional<Side> odd_end(const Link& link, Trait trait) {
    const std::size_t from = hosts_like(link.rail(Side::from), trait);
    const std::size_t to = hosts_like(link.rail(Side::to), trait);
    if (from == to) return std::nullopt;
    return from < to ? Side::from : Side::to;
  }

 private:
  std::size_t hosts_like(const RailRecord& rail, Trait trait) {
    const auto [counts, is_new] = counts_.try_emplace(trait);
    if (is_new) count(trait, counts->second);
    return counts->second[{rail.position, trait(rail)}];
  }

  using Counts = std::map<std::pair<std::size_t, std::string>, std::size_t>;  // by position and value

  void count(Trait trait, Counts& counts) const {
    for (const std::optional<HostRecord>& host : run_.records.hosts()) {
      if (!host) continue;
      for (const RailRecord& rail : host->rails) ++counts[{rail.position, trait(rail)}];
    }
  }

  const Run& run_;
  std::map<Trait, Counts> counts_;
};

struct Accusation {
  Finding finding;
  std::set<Place> places;
};

std::string end_text(const Link& link, Side side, Trait differing) {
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
  explicit LinkJudge(Judgement& judgement) : judgement_(judgement), run_(judgement.run), majority_(run_) {}

  void run() {
    find_interrupted_ends();
    judgement_.links.reserve(run_.records.links().size());
    for (std::size_t index = 0; index < run_.records.links().size(); ++index) {
      if (const std::optional<Link> link = Link::find(run_, index)) judgement_.links.push_back({index, weigh(*link)});
    }
    accuse_ends();
    for (auto& [cause, accusation] : accusations_)
      add_finding(judgement_, "fabric.links", std::move(accusation.finding), accusation.places);
  }

 private:
  void find_interrupted_ends() {
    for (const LinkRecord& link : run_.records.links()) {
      if (!link.failure) continue;
      const Trouble::Kind kind = link.failure->trouble.kind;
      const LinkEnd& end = link.end(link.failure->side);
      if (kind == Trouble::Kind::hang || kind == Trouble::Kind::crash) interrupted_.emplace(end.rank, end.rail);
    }
  }

  // A transfer towards a process that has just died fails too, and says nothing of the wire.
  bool has_vanished(const LinkEnd& end) const {
    const bool missing = std::ranges::binary_search(judgement_.missing, end.rank, {}, &Absence::rank);
    return missing || interrupted_.contains({end.rank, end.rail});
  }

  LinkStatus weigh(const Link& link) {
    const LinkRecord& record = link.record();
    if (!record.failure) return LinkStatus::works;
    Diagnosis diagnosis = diagnose_link(link);
    if (finding_for(diagnosis.cause).status != Status::fail) {
      for (const Side side : both_sides) {
        if (diagnosis.at_fault.value_or(side) == side) accuse(link, side, diagnosis);
      }
      return LinkStatus::untested;
    }
    if (diagnosis.cause != Cause::wrong_bytes && (has_vanished(record.from) || has_vanished(record.to)))
      return LinkStatus::untested;
    if (diagnosis.differing) diagnosis.at_fault = majority_.odd_end(link, diagnosis.differing);
    failed_.push_back({link, diagnosis.at_fault});
    diagnoses_.push_back(diagnosis);
    return LinkStatus::fails;
  }

  // One end has one cause: the most telling among those of its links.
  void accuse_ends() {
    const std::vector<Blame> blames = blame_ends(failed_, working_links(judgement_));
    std::map<std::size_t, Cause> cause_of_end;
    for (const auto& [index, side] : blames) {
      const Cause cause = diagnoses_[index].cause;
      Cause& kept = cause_of_end.try_emplace(failed_[index].link.end_number(side), cause).first->second;
      kept = std::min(kept, cause);
    }
    for (const auto& [index, side] : blames) {
      const Link& link = failed_[index].link;
      if (cause_of_end[link.end_number(side)] == diagnoses_[index].cause) accuse(link, side, diagnoses_[index]);
    }
  }

  void accuse(const Link& link, Side side, const Diagnosis& diagnosis) {
    const auto [entry, is_new] = accusations_.try_emplace(diagnosis.cause);
    auto& [finding, places] = entry->second;
    if (is_new) finding = finding_for(diagnosis.cause);
    places.insert(link.place(side));
    add_evidence(finding, {link.name(), link.failure_text()});
    if (!is_new || finding.status != Status::fail) return;
    for (const Side end : both_sides) {
      const Place place = link.place(end);
      add_evidence(finding,
                   {say("{} {}", run_.names[place.rank], place.nic), end_text(link, end, diagnosis.differing)});
    }
  }

  Judgement& judgement_;
  const Run& run_;
  Majority majority_;
  std::set<std::pair<Rank, std::uint8_t>> interrupted_;  // rank and rail
  std::vector<BadLink> failed_;
  std::vector<Diagnosis> diagnoses_;  // one for each of failed_
  std::map<Cause, Accusation> accusations_;
};

// The rate that a sound link has here: three links in four are no faster.
std::int32_t usual_megabits(const std::vector<Link>& links) {
  std::vector<std::int32_t> rates = collect(links, [](const Link& link) { return link.megabits(); });
  const auto usual = rates.begin() + std::ssize(rates) * 3 / 4;
  std::ranges::nth_element(rates, usual);
  return *usual;
}

double as_gigabits(std::int32_t megabits) { return megabits / 1000.0; }

}  // namespace

void judge_links(Judgement& judgement) { LinkJudge(judgement).run(); }

// Both ends use the smaller MTU, as NCCL does, so such a link works.
void judge_mtus(Judgement& judgement) {
  const std::vector<Link> links = working_links(judgement);
  EndSet counted_ends;
  std::map<std::uint16_t, std::size_t> ends_with_mtu;
  for (const Link& link : links) {
    for (const Side side : both_sides) {
      if (!counted_ends.contains(link.end_number(side))) ++ends_with_mtu[link.port(side).mtu];
      counted_ends.insert(link.end_number(side));
    }
  }
  Finding finding{.code = Code::roce_mtu_mismatch,
                  .status = Status::warn,
                  .message =
                      "The two ends of a rail have different MTUs. NCCL uses the smaller one, which is slower, "
                      "and programs that do not agree on one fail at the first large message.",
                  .fix = {.steps = {"# Give the NIC's interface the MTU of the other hosts, in the site's network "
                                    "configuration. The switch port must allow it too."}}};
  std::set<Place> places;
  for (const Link& link : links) {
    const std::uint16_t from = link.port(Side::from).mtu;
    const std::uint16_t to = link.port(Side::to).mtu;
    if (from == to) continue;
    // The rarer MTU is the wrong one; of two that are as common, the smaller.
    const bool from_is_odd = std::pair(ends_with_mtu[from], from) < std::pair(ends_with_mtu[to], to);
    places.insert(link.place(from_is_odd ? Side::from : Side::to));
    add_evidence(finding, {link.name(), say("RDMA MTU {} and {}", from, to)});
  }
  add_finding(judgement, "fabric.mtu", std::move(finding), places);
}

void judge_rates(Judgement& judgement, const Policy& policy) {
  constexpr double well_under = 0.6;  // a port at half its speed is caught, and jitter is not
  std::vector<Link> timed = working_links(judgement);
  std::erase_if(timed, [](const Link& link) { return link.megabits() <= 0; });
  if (timed.empty()) return;
  const double usual = as_gigabits(usual_megabits(timed));
  const auto is_under = [](const Link& link, double gigabits) { return as_gigabits(link.megabits()) < gigabits; };
  const double expected = policy.expect_bandwidth.value_or(0);
  const bool below_expected = std::ranges::any_of(timed, [&](const Link& link) { return is_under(link, expected); });
  const double least = below_expected ? expected : usual * well_under;

  std::vector<BadLink> slow;
  std::vector<Link> fast;
  fast.reserve(timed.size());
  for (JudgedLink& judged : judgement.links) {
    const Link link = Link::of(judgement, judged);
    if (judged.status != LinkStatus::works || link.megabits() <= 0) continue;
    judged.slow = is_under(link, least);
    if (judged.slow) slow.push_back({link});
    if (!judged.slow) fast.push_back(link);
  }
  Finding finding{
      .code = Code::bandwidth_low,
      .status = below_expected ? Status::fail : Status::warn,
      .message = below_expected ? say("Links run below the expected {:g} Gb/s.", expected)
                                : say("Links run well below the {:.1f} Gb/s that the others reach.", usual),
      .fix = {.steps = {"# Run gdr-doctor --bandwidth on the hosts named: it shows a slow port or PCIe link.",
                        "# If it finds nothing, check the cable and the switch port, and whether a job "
                        "was using the rail."}}};
  std::set<Place> places;
  for (const auto& [index, side] : blame_ends(slow, fast)) {
    const Link& link = slow[index].link;
    places.insert(link.place(side));
    add_evidence(finding,
                 {link.name(), say("{:.1f} Gb/s there, {:.1f} Gb/s back", as_gigabits(link.record().from.megabits),
                                   as_gigabits(link.record().to.megabits))});
  }
  add_finding(judgement, "fabric.bandwidth", std::move(finding), places);
}

}  // namespace gdr::fabric
