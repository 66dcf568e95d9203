#include "checks/nic/weights.hpp"

#include <algorithm>

#include "base/phrases.hpp"

namespace gdr::checks {
namespace {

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

}  // namespace gdr::checks
