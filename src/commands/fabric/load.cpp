#include "commands/fabric/load.hpp"

#include <deque>

#include "sources/live/proof/transfer.hpp"

namespace gdr::fabric {

// While one endpoint is awaited, the others have work. Batches double while they are short, so that a worker which
// shares its core still fills the port, and a slow link ends in time.
Reply drive(const Endpoints& endpoints, Transfer transfer, Seconds duration, Seconds patience) {
  const Seconds short_batch = std::min(duration / 4, Seconds(0.25));
  struct Batch {
    Endpoint* endpoint;
    unsigned repeats;
    Clock::time_point posted;
  };
  std::deque<Batch> under_way;
  const auto post = [&](Endpoint& endpoint, unsigned repeats) {
    under_way.push_back({&endpoint, repeats, Clock::now()});
    transfer.repeats = repeats;
    endpoint.post(transfer);
  };
  const auto start = Clock::now();
  for (const std::unique_ptr<Endpoint>& endpoint : endpoints) post(*endpoint, 1);
  double megabits = 0;
  for (; !under_way.empty(); under_way.pop_front()) {
    const Batch batch = under_way.front();
    const Attempt attempt = attempt_of(batch.endpoint->await(patience));
    if (attempt.failed()) return {.attempt = attempt};
    megabits += static_cast<double>(transfer.size) * batch.repeats * 8 / 1e6;
    if (Clock::now() - start >= duration) continue;
    const bool was_short = Clock::now() - batch.posted < short_batch;
    post(*batch.endpoint, was_short ? std::min(2 * batch.repeats, Endpoint::depth) : batch.repeats);
  }
  const Seconds taken = Clock::now() - start;
  return {.megabits = static_cast<std::int32_t>(std::clamp(megabits / taken.count(), 1.0, 2e9))};
}

}  // namespace gdr::fabric
