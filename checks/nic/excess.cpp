#include "checks/nic/excess.hpp"

#include "gdr/base/phrases.hpp"

namespace gdr::checks {

Excess find_excess(const Counters& counters, std::span<const CounterLimit> limits) {
  Excess excess;
  for (const CounterLimit& limit : limits) {
    const auto found = counters.find(limit.file);
    if (found == counters.end()) continue;
    const Counter& counter = found->second;
    const auto in_words = [&](std::int64_t count) { return counted(static_cast<std::size_t>(count), limit.meaning); };
    if (counter.rise() >= limit.rise) {
      excess.rising = true;
      excess.phrases.push_back(in_words(counter.rise()) + " during this run");
      excess.evidence.push_back({counter.source, say("rose from {} to {}", counter.before, counter.latest())});
    } else if (counter.latest() >= limit.total) {
      excess.phrases.push_back(in_words(counter.latest()));
      excess.evidence.push_back({counter.source, say("{}; {} or more is a warning", counter.latest(), limit.total)});
    }
  }
  return excess;
}

}  // namespace gdr::checks
