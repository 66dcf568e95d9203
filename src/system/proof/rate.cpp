#include "system/proof/pair_proof.hpp"

namespace gdr {

// Batches double while they are short, so that a slow link ends in time. The best batch counts: a busy CPU can only
// make one look slower.
std::optional<std::int64_t> measure_rate(Connection& connection, const Region& from, const Region& to, std::size_t size,
                                         Seconds patience) {
  constexpr Seconds window{0.06};
  const auto start = Clock::now();
  double best = 0;
  for (unsigned batch = 1; Clock::now() - start < window;) {
    const auto posted = Clock::now();
    const auto completion = connection.write(from, to, size, patience, batch);
    const Seconds taken = Clock::now() - posted;
    if (!completion || completion->status != IBV_WC_SUCCESS) return std::nullopt;
    best = std::max(best, static_cast<double>(size) * batch * 8 / 1e6 / taken.count());
    if (taken < window / 8) batch = std::min(2 * batch, Connection::depth);
  }
  return static_cast<std::int64_t>(best);
}

}  // namespace gdr
