// What the load showed: low rates, and packets that were lost.
#include "checks/links/load_counters.hpp"
#include "checks/links/run_facts.hpp"
#include "checks/links/suspects.hpp"
#include "checks/plan/plan.hpp"

namespace gdr::fabric {
namespace {

bool is_timed(const RunFacts& facts, const JudgedLink& judged) {
  return judged.status == LinkStatus::works && facts.link(judged).megabits() > 0;
}

// The rate that a sound link has here: three links in four are no faster.
double usual_gigabits(const std::vector<TestedLink>& links) {
  std::vector<std::int32_t> rates = collect(links, [](const TestedLink& link) { return link.megabits(); });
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

RateLimit rate_limit(const std::vector<TestedLink>& timed, double expected) {
  constexpr double well_under = 0.6;  // a port at half its speed is caught, and jitter is not
  const auto falls_short = [&](const TestedLink& link) { return gigabits(link.megabits()) < expected; };
  if (std::ranges::any_of(timed, falls_short)) {
    return {[=](const TestedLink&) { return expected; }, Status::fail,
            say("Links run below the expected {:g} Gb/s.", expected)};
  }
  const double usual = usual_gigabits(timed);
  const auto least = [=](const TestedLink& link) {
    return std::max(usual * well_under, allowed_gigabits(link) * far_under_path);
  };
  const double allowed = allowed_gigabits(timed.front());
  if (usual < allowed * far_under_path) {
    return {least, Status::warn,
            say("Links run at under a tenth of the {:g} Gb/s that their ports and PCIe links allow.", allowed)};
  }
  return {least, Status::warn, say("Links run well below the {:.1f} Gb/s that the others reach.", usual)};
}

void report_slow_links(RunFacts& facts) {
  std::vector<TestedLink> timed = facts.working_links();
  std::erase_if(timed, [](const TestedLink& link) { return link.megabits() <= 0; });
  if (timed.empty()) return;
  const RateLimit limit = rate_limit(timed, facts.policy.expect_bandwidth.value_or(0));
  std::vector<BadLink> slow;
  std::vector<TestedLink> fast;
  for (JudgedLink& judged : facts.links) {
    if (!is_timed(facts, judged)) continue;
    const TestedLink link = facts.link(judged);
    judged.slow = gigabits(link.megabits()) < limit.least(link);
    if (judged.slow) slow.push_back({link});
    if (!judged.slow) fast.push_back(link);
  }
  Finding finding{
      .code = Code::bandwidth_low,
      .status = limit.status,
      .message = limit.message,
      .fix = {.steps = {"# Run gdr-doctor --bandwidth on the hosts named: it shows a slow port or PCIe link.",
                        "# If it finds nothing, check the cable and the switch port, and whether a job "
                        "was using the rail."}}};
  for (const auto& [index, side] : blame_ends(slow, fast)) {
    const TestedLink& link = slow[index].link;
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
  for (const JudgedLink& judged : facts.links) {
    const TestedLink link = facts.link(judged);
    for (const LinkSide side : both_sides) {
      for (const auto& [name, rise] : link.record().end(side).rises) {
        if (!counts_losses(name)) continue;
        const Subject& end = finding.subjects.emplace_back(link.subject(side));
        add_evidence(finding, {say("{} {}", end.host, end.device), say("{} rose by {}", name, rise)});
      }
    }
  }
  facts.add(std::move(finding));
}

// A host's rails are loaded together with one partner at a time. Its best total counts, so that a slow partner does
// not.
std::vector<HostLoad> host_loads(const RunFacts& facts) {
  std::map<std::tuple<Rank, Rank, Rank, int>, HostLoad> visits;  // by host, the two hosts of the visit, and the round
  for (const JudgedLink& judged : facts.links) {
    if (!is_timed(facts, judged)) continue;
    const LinkRecord& link = facts.link(judged).record();
    for (const LinkEnd* end : {&link.from, &link.to}) {
      HostLoad& load = visits[{end->rank, link.from.rank, link.to.rank, link.round}];
      load.rank = end->rank;
      load.megabits += end->megabits;
      load.rails.emplace_back(end->rail, end->megabits);
    }
  }
  std::vector<HostLoad> best;
  for (auto& [key, load] : visits) {
    if (!facts.run.whole && load.rank != facts.run.rank) continue;
    if (best.empty() || best.back().rank != load.rank) best.emplace_back();
    if (load.megabits > best.back().megabits) best.back() = std::move(load);
  }
  return best;
}

void check_rates(RunFacts& facts) {
  facts.loads = host_loads(facts);
  report_slow_links(facts);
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
