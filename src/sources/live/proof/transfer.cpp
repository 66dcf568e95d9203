#include "sources/live/proof/transfer.hpp"

#include <atomic>
#include <cstring>
#include <numeric>
#include <random>

#include "os/system.hpp"

namespace gdr {

Pattern::Pattern(std::uint64_t seed, std::size_t size) : bytes_(size) {
  std::mt19937_64 generator(seed);
  for (std::size_t at = 0; at < size; at += sizeof(std::uint64_t)) {
    const std::uint64_t word = generator();
    std::memcpy(&bytes_[at], &word, std::min(sizeof word, size - at));
  }
}

void Pattern::write_to(const Buffer& source) const { source.fill(bytes_); }

void Pattern::write_complement_to(const Buffer& target) const {
  std::vector<std::uint8_t> complement(bytes_.size());
  std::ranges::transform(bytes_, complement.begin(), std::bit_not<std::uint8_t>());
  target.fill(complement);
}

std::int64_t Pattern::count_wrong_bytes_in(const Buffer& target) const {
  std::vector<std::uint8_t> seen(bytes_.size());
  target.read(seen);
  if (seen == bytes_) return 0;
  return std::inner_product(seen.begin(), seen.end(), bytes_.begin(), 0, std::plus(), std::not_equal_to());
}

std::uint64_t fresh_seed() {
  static std::atomic<std::uint64_t> next = static_cast<std::uint64_t>(Clock::now().time_since_epoch().count());
  return next++;
}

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
