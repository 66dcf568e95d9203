// Which of one node's reports count.
#include "commands/fleet/fleet_node.hpp"

namespace gdr {
namespace {

// An unknown verdict means that the run did not get to see all that it set out to.
bool replaces(const FleetReport& later, const FleetReport& earlier) {
  const bool is_later = later.time > earlier.time && later.dated_ahead == earlier.dated_ahead;
  const bool saw_less = later.outcome->verdict == Verdict::unknown && earlier.outcome->verdict != Verdict::unknown;
  return is_later && !saw_less && later.coverage->includes(*earlier.coverage);
}

}  // namespace

FleetReports standing_reports(FleetReports reports) {
  const auto recency = [](const FleetReport* report) { return std::pair(!report->dated_ahead, report->time); };
  std::ranges::stable_sort(reports, std::greater(), recency);
  FleetReports standing;
  for (const FleetReport* report : reports) {
    const auto makes_it_redundant = [&](const FleetReport* other) {
      const bool repeats = other->outcome == report->outcome && other->coverage == report->coverage;
      return repeats || replaces(*other, *report);
    };
    if (std::ranges::none_of(standing, makes_it_redundant)) standing.push_back(report);
  }
  return standing;
}

const FleetReport& deciding_report(const FleetReports& standing) {
  const auto weight = [](const FleetReport* report) {
    const NodeOutcome& outcome = *report->outcome;
    const int trouble = std::max(severity(outcome.verdict), severity(Verdict::likely_ready));
    return std::tuple(trouble, !report->stale, !report->dated_ahead, !outcome.partial, report->coverage->depth);
  };
  return **std::ranges::max_element(standing, {}, weight);
}

}  // namespace gdr
