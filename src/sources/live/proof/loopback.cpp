#include "sources/live/proof/loopback.hpp"

#include "sources/live/proof/rate.hpp"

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

std::optional<std::int64_t> Loopback::measure_rate(const Registered& from, const Registered& to, Seconds patience) {
  connect_if_needed();
  return best_rate(from.buffer.size, [&](unsigned repeats) {
    usable_ = false;
    usable_ = !attempt_of(endpoint_->transfer(copy_of(from, to, repeats), patience)).failed();
    return usable_;
  });
}

}  // namespace gdr
