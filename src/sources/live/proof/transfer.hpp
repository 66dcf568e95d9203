#pragma once

#include "checks/proof/trials.hpp"
#include "os/drivers/endpoint.hpp"
#include "sources/live/proof/pattern.hpp"

// Moving bytes and comparing them, in loopback and between hosts. A failed call throws CallFailed.
namespace gdr {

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
