#include "sources/live/proof/loopback.hpp"

namespace gdr {

// The old endpoint goes first, so that a request of its own cannot land in the next experiment.
void Loopback::connect_if_needed() {
  if (usable_) return;
  endpoint_.reset();
  endpoint_ = adapter_.open_endpoint(path_);
  endpoint_->connect(endpoint_->describe());
  usable_ = true;
}

// Either operation makes the NIC read one buffer and write the other.
Transfer Loopback::copy_of(const Registered& from, const Registered& to, unsigned repeats) const {
  const bool writes = endpoint_->can(Opcode::write);
  return {.opcode = writes ? Opcode::write : Opcode::read,
          .local = writes ? from.region : to.region,
          .remote = writes ? to.region.remote() : from.region.remote(),
          .size = from.buffer.size,
          .repeats = repeats};
}

Attempt Loopback::move_and_compare(const Registered& from, const Registered& to, Seconds patience) {
  try {
    connect_if_needed();
    const Pattern pattern(fresh_seed(), from.buffer.size);
    pattern.write_complement_to(to.buffer);
    pattern.write_to(from.buffer);
    usable_ = false;
    Attempt moved = deliver(*endpoint_, copy_of(from, to, 1), patience);
    usable_ = !moved.failed();
    return usable_ ? compare_with(pattern, to.buffer) : moved;
  } catch (const CallFailed& failure) {
    if (failure.result.domain == Domain::cuda) throw;
    return {.outcome = Outcome::fails, .registered = true, .result = failure.result};
  }
}

// Batches double while they are short, so that a slow link ends in time. The best batch counts: a busy CPU can only
// make one look slower.
std::optional<std::int64_t> Loopback::measure_rate(const Registered& from, const Registered& to, Seconds patience) {
  constexpr Seconds window{0.06};
  connect_if_needed();
  const auto start = Clock::now();
  double best = 0;
  unsigned batch = 1;
  do {
    const auto posted = Clock::now();
    usable_ = false;  // it stays so if the transfer throws
    usable_ = !attempt_of(endpoint_->transfer(copy_of(from, to, batch), patience)).failed();
    if (!usable_) return std::nullopt;
    const Seconds taken = Clock::now() - posted;
    const double megabits = static_cast<double>(from.buffer.size) * batch * 8 / 1e6;
    best = std::max(best, megabits / taken.count());
    if (taken < window / 8) batch = std::min(2 * batch, Endpoint::depth);
  } while (Clock::now() - start < window);
  return static_cast<std::int64_t>(best);
}

}  // namespace gdr
