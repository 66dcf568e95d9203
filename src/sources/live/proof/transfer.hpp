#pragma once

#include <vector>

#include "checks/proof/trials.hpp"
#include "os/drivers/endpoint.hpp"
#include "os/drivers/memory.hpp"

// Moving bytes and comparing them, in loopback and between hosts. A failed call throws CallFailed.
namespace gdr {

// Bytes that no earlier transfer can have left behind. The same seed gives the same bytes on every host.
class Pattern {
 public:
  Pattern(std::uint64_t seed, std::size_t size);

  void write_to(const Buffer& source) const;
  // After this no byte of the target is right unless it arrives.
  void write_complement_to(const Buffer& target) const;
  std::int64_t count_wrong_bytes_in(const Buffer& target) const;

 private:
  std::vector<std::uint8_t> bytes_;
};

// Another one at each call, in any thread.
std::uint64_t fresh_seed();

// A buffer that a NIC can reach.
struct Registered {
  Buffer buffer;
  Region region;
};

// What a completion, or the lack of one, says of a transfer.
Attempt attempt_of(const std::optional<Completion>& completion);
// Makes the transfer, and waits until its bytes can be read at the target.
Attempt deliver(Endpoint& endpoint, const Transfer& transfer, Seconds patience);
// Reads the target without the NIC.
Attempt compare_with(const Pattern& pattern, const Buffer& target);

}  // namespace gdr
