#pragma once

#include <memory>

#include "commands/fabric/network/port_state.hpp"
#include "commands/fabric/protocol/messages.hpp"
#include "os/drivers/adapter.hpp"

namespace gdr::fabric {

using Endpoints = std::vector<std::unique_ptr<Endpoint>>;

// Throws CallFailed.
[[noreturn]] void refuse_order();

// This host's end of one link. Its keys and its queue pairs last only as long as the test. Only memory that holds
// nothing but test patterns is ever registered. A failed call throws CallFailed.
class OpenEnd {
 public:
  OpenEnd(Adapter& adapter, const Nic& nic, const Path& path, bool timed, Seconds patience);

  // The bytes at the offset are compared, so they must be this end's alone.
  void add_gpu_memory(Route route, Memory& memory, std::size_t offset);
  Offer offer() const;
  Reply carry_out(const Order& order);

 private:
  struct Scratch {
    Buffer buffer;
    Region compared;
    Region timed;  // with relaxed ordering; only in a timed test
  };
  using Registration = std::function<Region(const Buffer&, Ordering)>;

  Scratch make_scratch(Memory& memory, std::size_t offset, const Registration& registration) const;
  void connect(const Order& order);
  const Scratch& scratch(const TestMessage& message) const;
  const Window& remote(const TestMessage& message) const;
  Attempt move(const Order& order);
  Reply time(const Order& order);

  Adapter& adapter_;
  const Nic& nic_;
  bool timed_;
  Seconds patience_;
  CounterValues counters_before_;
  // The endpoints go first, so that nothing can arrive in memory that is being given up.
  HostMemory host_memory_;
  Scratch host_;
  std::optional<Scratch> gpu_;
  Endpoints endpoints_;
  std::optional<Offer> peer_;
};

}  // namespace gdr::fabric
