// A rail's error counters. Loopback does not use the cable, so only these show a bad one.
#include <algorithm>

#include "base/phrases.hpp"
#include "checks/nic/weights.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

void check_nic_errors(const Facts& facts, CheckResult& out) {
  out.skipped = "no port shows error counters";
  for (const Nic* nic : facts.plan.rails) {
    if (!is_working_rail(facts.plan, *nic)) continue;
    const Counters& counters = nic->port().counters;
    if (!counters.empty()) out.skipped.clear();
    const Excess excess = find_excess(counters, port_counter_limits, facts.node.platform.days_up);
    if (excess.phrases.empty()) continue;
    out.add({.code = Code::port_errors,
             .status = Status::warn,
             .confidence = excess.rising ? Confidence::proven : Confidence::suspected,
             .subjects = {nic->name},
             .message = say("{} has counted {}. That points to a bad cable, transceiver or switch port.", nic->name,
                            join(excess.phrases, ", ")),
             .evidence = excess.evidence,
             .headline = say("{}: {}", nic->name, excess.phrases[0])});
  }
}

// The count from which a counter is too high, after this much time.
std::int64_t threshold(const CounterLimit& limit, std::int64_t count, std::optional<double> days_up) {
  const bool is_full = count == limit.ceiling;
  if (is_full || limit.days == 0 || !days_up) return limit.total;
  const double periods = std::clamp(*days_up / limit.days, 1.0, 1e6);
  return static_cast<std::int64_t>(static_cast<double>(limit.total) * periods);
}

}  // namespace

Excess find_excess(const Counters& counters, std::span<const CounterLimit> limits, std::optional<double> days_up) {
  Excess excess;
  for (const CounterLimit& limit : limits) {
    const auto found = counters.find(limit.file);
    if (found == counters.end()) continue;
    const Counter& counter = found->second;
    const auto in_words = [&](std::int64_t count) { return counted(static_cast<std::size_t>(count), limit.meaning); };
    const std::int64_t too_many = threshold(limit, counter.latest(), days_up);
    if (counter.rise() >= limit.rise) {
      excess.rising = true;
      excess.phrases.push_back(in_words(counter.rise()) + " during this run");
      excess.evidence.push_back({counter.source, say("rose from {} to {}", counter.before, counter.latest())});
    } else if (counter.latest() >= too_many) {
      excess.phrases.push_back(in_words(counter.latest()));
      excess.evidence.push_back({counter.source, say("{}; {} or more is a warning", counter.latest(), too_many)});
    }
  }
  return excess;
}

extern const Check nic_errors{
    .id = "nic.errors",
    .area = "nics",
    .title = "The ports count few errors",
    .needs = {"nic.access"},
    .codes = {Code::port_errors},
    .run = check_nic_errors,
};

}  // namespace gdr::checks
