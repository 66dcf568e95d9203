#pragma once

#include <vector>

#include "os/drivers/memory.hpp"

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

}  // namespace gdr
