// What the load showed: low rates, and packets that were lost.
#include "checks/links/load_counters.hpp"
#include "checks/links/suspects.hpp"
#include "checks/plan/plan.hpp"

namespace gdr::fabric {
namespace {

using TimedLinks = std::vector<TestedLink*>;

// The rate that a sound link has here: three links in four are no faster.
double usual_gigabits(const TimedLinks& links) {
  std::vector<std::int32_t> rates = collect(links, [](const TestedLink* link) { return link->megabits(); });
  const auto usual = rates.begin() + std::ssize(rates) * 3 / 4;
  std::ranges::nth_element(rates, usual);
  return gigabits(*usual);
}

double allowed_gigabits(const TestedLink& link) {
  return gigabits(std::min(link.rail(LinkSide::from).most_megabits, link.rail(LinkSide::to).most_megabits));
}

// The strictest measure that some link falls short of.
struct RateLimit {
  std::function<double(const TestedLink&)> least;
  Status status = Status::warn;
  std::string message;
};

RateLimit rate_limit(const TimedLinks& timed, double expected) {
  constexpr double well_under = 0.6;  // a port at half its speed is caught, and jitter is not
  const auto falls_short = [&](const TestedLink* link) { return gigabits(link->megabits()) < expected; };
  if (std::ranges::any_of(timed, falls_short)) {
    return {[=](const TestedLink&) { return expected; }, Status::fail,
            say("Links run below the expected {:g} Gb/s.", expected)};
  }
  const double usual = usual_gigabits(timed);
  const auto least = [=](const TestedLink& link) {
    return std::max(usual * well_under, allowed_gigabits(link) * far_under_path);
  };
  const double allowed = allowed_gigabits(*timed.front());
  if (usual < allowed * far_under_path) {
    return {least, Status::warn,
            say("Links run at under a tenth of the {:g} Gb/s that their ports and PCIe links allow.", allowed)};
  }
  return {least, Status::warn, say("Links run well below the {:.1f} Gb/s that the others reach.", usual)};
}

void report_slow_links(RunFacts& facts, const TimedLinks& timed) {
  if (timed.empty()) return;
  const RateLimit limit = rate_limit(timed, facts.policy.expect_bandwidth.value_or(0));
  std::vector<BadLink> slow;
  EndSet fast;
  for (TestedLink* link : timed) {
    link->slow = gigabits(link->megabits()) < limit.least(*link);
    if (link->slow) slow.push_back({*link});
    if (!link->slow) fast.insert_ends_of(*link);
  }
  Finding finding{
      .code = Code::bandwidth_low,
      .status = limit.status,
      .message = limit.message,
      .fix = {.steps = {"# Run gdr-doctor --bandwidth on the hosts named: it shows a slow port or PCIe link.",
                        "# If it finds nothing, check the cable and the switch port, and whether a job "
                        "was using the rail."}}};
  for (const auto& [bad, side] : blame_ends(slow, fast)) {
    const TestedLink& link = bad.link;
    finding.subjects.push_back(link.subject(side));
    add_evidence(finding,
                 {link.name(), say("{:.1f} Gb/s there, {:.1f} Gb/s back", gigabits(link.record().from.megabits),
                                   gigabits(link.record().to.megabits))});
  }
  facts.add(std::move(finding));
}

void report_losses(RunFacts& facts) {
  Finding finding{.code = Code::port_errors,
                  .status = Status::warn,
                  .message = "Packets were damaged, discarded or sent again while the rails were under load.",
                  .fix = {.steps = {"# For symbol or receive errors, clean or replace the cable of the port named.",
                                    "# For discards and repeats on RoCE, check that NCCL_IB_TC names a traffic class "
                                    "that the NICs and all switches keep lossless."}}};
  for (const TestedLink& link : facts.links) {
    for (const LinkSide side : both_sides) {
      for (const auto& [name, rise] : link.end(side).rises) {
        if (counts_losses(name)) add_subject(finding, link.subject(side), say("{} rose by {}", name, rise));
      }
    }
  }
  facts.add(std::move(finding));
}

// A host's rails are loaded together with one partner at a time. Its best total counts, so that a slow partner does
// not.
std::vector<HostLoad> host_loads(const Run& run, const TimedLinks& timed) {
  std::map<std::tuple<Rank, Rank, int>, std::array<HostLoad, 2>> visits;  // by their two hosts and their round
  auto visit = visits.end();  // the links of a visit mostly follow each other
  for (const TestedLink* link : timed) {
    const LinkRecord& record = link->record();
    visit = visits.try_emplace(visit, {record.from.rank, record.to.rank, record.round});
    visit->second[0].add(record.from);
    visit->second[1].add(record.to);
  }
  std::vector<HostLoad> best(run.names.size());
  for (auto& [key, loads] : visits) {
    for (HostLoad& load : loads) {
      if (load.megabits > best[load.rank].megabits) best[load.rank] = std::move(load);
    }
  }
  std::erase_if(best,
                [&](const HostLoad& load) { return load.rails.empty() || (!run.whole && load.rank != run.rank); });
  return best;
}

void check_rates(RunFacts& facts) {
  TimedLinks timed;
  for (TestedLink& link : facts.links) {
    if (link.works() && link.megabits() > 0) timed.push_back(&link);
  }
  facts.loads = host_loads(facts.run, timed);
  report_slow_links(facts, timed);
  report_losses(facts);
}

}  // namespace
}  // namespace gdr::fabric

namespace gdr::checks {

extern const Check fabric_bandwidth{
    .id = "fabric.bandwidth",
    .title = "Links are fast and lose nothing under load",
    .codes = {Code::bandwidth_low, Code::port_errors},
    .run_between_hosts = fabric::check_rates,
};

}  // namespace gdr::checks
