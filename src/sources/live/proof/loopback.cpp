#include "sources/live/proof/loopback.hpp"

#include "sources/live/proof/pattern.hpp"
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

std::optional<Completion> Loopback::transfer(const Transfer& transfer, Seconds patience) {
  usable_ = false;
  const auto completion = endpoint_->transfer(transfer, patience);
  usable_ = completion && completion->succeeded();
  return completion;
}

// Either operation makes the NIC read one buffer and write the other.
std::optional<Completion> Loopback::copy(const Registered& from, const Registered& to, unsigned repeats,
                                         Seconds patience) {
  const bool writes = endpoint_->can(Opcode::write);
  return transfer({.opcode = writes ? Opcode::write : Opcode::read,
                   .local = writes ? from.region : to.region,
                   .remote = writes ? to.region.remote() : from.region.remote(),
                   .size = from.buffer.size,
                   .repeats = repeats},
                  patience);
}

std::optional<Completion> Loopback::deliver(const Registered& from, const Registered& to, Seconds patience) {
  const auto completion = copy(from, to, 1, patience);
  if (!usable_ || !to.region.needs_read_back) return completion;
  return transfer({.opcode = Opcode::read, .local = from.region, .remote = to.region.remote(), .size = 1}, patience);
}

Attempt Loopback::move_and_compare(const Registered& from, const Registered& to, Seconds patience) {
  Attempt attempt{.outcome = Outcome::fails, .registered = true};
  try {
    connect_if_needed();
    const Pattern pattern(fresh_seed(), from.buffer.size);
    pattern.write_complement_to(to.buffer);
    pattern.write_to(from.buffer);
    const auto completion = deliver(from, to, patience);
    if (!completion) {
      attempt.stalled = true;
    } else if (!completion->succeeded()) {
      attempt.wc_status = completion->status;
      attempt.vendor_error = completion->vendor_error;
    } else if (const std::int64_t wrong = pattern.count_wrong_bytes_in(to.buffer); wrong > 0) {
      attempt.wc_status = 0;
      attempt.vendor_error = 0;
      attempt.wrong_bytes = wrong;
    } else {
      attempt.outcome = Outcome::works;
    }
  } catch (const CallFailed& failure) {
    if (failure.result.domain == Domain::cuda) throw;
    attempt.result = failure.result;
  }
  return attempt;
}

std::optional<std::int64_t> Loopback::measure_rate(const Registered& from, const Registered& to, Seconds patience) {
  connect_if_needed();
  return best_rate(from.buffer.size, [&](unsigned repeats) {
    copy(from, to, repeats, patience);
    return usable_;
  });
}

}  // namespace gdr
