#include "sources/live/proof/rate.hpp"

#include "os/drivers/endpoint.hpp"

namespace gdr {

// Batches double while they are short, so that a slow link ends in time. The best batch counts: a busy CPU can only
// make one look slower.
std::optional<std::int64_t> best_rate(std::size_t size, const std::function<bool(unsigned repeats)>& move) {
  constexpr Seconds window{0.06};
  const auto start = Clock::now();
  double best = 0;
  unsigned batch = 1;
  do {
    const auto posted = Clock::now();
    if (!move(batch)) return std::nullopt;
    const Seconds taken = Clock::now() - posted;
    const double megabits = static_cast<double>(size) * batch * 8 / 1e6;
    best = std::max(best, megabits / taken.count());
    if (taken < window / 8) batch = std::min(2 * batch, Endpoint::depth);
  } while (Clock::now() - start < window);
  return static_cast<std::int64_t>(best);
}

}  // namespace gdr
