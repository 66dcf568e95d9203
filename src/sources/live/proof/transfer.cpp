#include "sources/live/proof/transfer.hpp"

namespace gdr {

Attempt attempt_of(const std::optional<Completion>& completion) {
  if (!completion) return {.outcome = Outcome::fails, .registered = true, .stalled = true};
  if (completion->succeeded()) return {.outcome = Outcome::works, .registered = true};
  return {.outcome = Outcome::fails,
          .registered = true,
          .wc_status = completion->status,
          .vendor_error = completion->vendor_error};
}

Attempt deliver(Endpoint& endpoint, const Transfer& transfer, Seconds patience) {
  Attempt moved = attempt_of(endpoint.transfer(transfer, patience));
  if (moved.failed() || !transfer.remote.needs_read_back) return moved;
  const Transfer read_back{.opcode = Opcode::read, .local = transfer.local, .remote = transfer.remote, .size = 1};
  return attempt_of(endpoint.transfer(read_back, patience));
}

Attempt compare_with(const Pattern& pattern, const Buffer& target) {
  const std::int64_t wrong = pattern.count_wrong_bytes_in(target);
  if (wrong == 0) return {.outcome = Outcome::works, .registered = true};
  return {.outcome = Outcome::fails, .registered = true, .wc_status = 0, .vendor_error = 0, .wrong_bytes = wrong};
}

}  // namespace gdr
