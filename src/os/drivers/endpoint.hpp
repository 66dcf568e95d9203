#pragma once

#include <algorithm>

#include "base/fields.hpp"
#include "os/handles.hpp"
#include "os/system.hpp"

namespace gdr {

// A NIC is asked to wait 4.096 us * 2^exponent, here 0.27 s, for each acknowledgement. ConnectX firmware raises any
// shorter time to that, and may take twice as long as it is asked to.
constexpr int ack_timeout_exponent = 16;
constexpr Seconds longest_ack_wait{0.54};

// The most retries with which a NIC reports a silent peer, as status 12, before `patience` runs out. There is always
// one, so that a single lost packet is no fault.
inline int retries_within(Seconds patience) {
  constexpr double share_for_the_nic = 0.9;
  constexpr int most_retries = 7;
  const int tries = static_cast<int>(patience * share_for_the_nic / longest_ack_wait);
  return std::clamp(tries - 1, 1, most_retries);
}

// How one end of a connection uses its port.
struct Path {
  int lid = 0;
  std::optional<int> gid_index;  // with it, packets are addressed by GID, as RoCE, EFA and routed InfiniBand need
  std::string gid;               // that entry, written as an IPv6 address
  int partition_index = 0;
  int mtu = 1024;  // in bytes; the smaller of the two ends' is used
  int service_level = 0;
  int traffic_class = 0;
  int retries = 1;          // enough for a loopback, which crosses no wire
  Seconds busy_wait{0.02};  // how long a completion is polled for without sleeping
};

// What the other end must know to connect.
struct EndpointDescription {
  int lid = 0;
  std::string gid;
  int mtu = 1024;
  std::uint32_t queue_pair = 0;
  std::uint32_t first_packet = 0;  // its sequence number

  GDR_FIELDS(lid, gid, mtu, queue_pair, first_packet)
};

// Registered memory, as the other end addresses it.
struct RemoteRegion {
  std::uint64_t address = 0;
  std::uint32_t key = 0;
  bool needs_read_back = false;  // as in Region

  GDR_FIELDS(address, key, needs_read_back)
};

// Registered memory. It is deregistered when this is destroyed.
struct Region {
  std::uint64_t address = 0;
  std::uint32_t local_key = 0;
  std::uint32_t remote_key = 0;
  // Data and completions take different ways, so a write has surely arrived only once it has been read back.
  bool needs_read_back = false;
  Release registration;

  RemoteRegion remote() const { return {.address = address, .key = remote_key, .needs_read_back = needs_read_back}; }
};

enum class Opcode { write, read };

struct Transfer {
  Opcode opcode = Opcode::write;
  const Region& local;
  RemoteRegion remote;
  std::size_t size = 0;
  unsigned repeats = 1;  // at most Endpoint::depth
};

struct Completion {
  int status = 0;  // an ibv_wc_status
  int vendor_error = 0;

  bool succeeded() const { return status == 0; }
};

// One end of a reliable connection. Loopback is `connect(describe())`. After a transfer that failed or did not
// complete, it is of no more use. A failed call throws CallFailed.
class Endpoint {
 public:
  static constexpr unsigned depth = 128;

  virtual ~Endpoint() = default;
  virtual EndpointDescription describe() const = 0;
  virtual void connect(const EndpointDescription& peer) = 0;
  // Every endpoint can do at least one of the two. Early EFAs only read.
  virtual bool can(Opcode opcode) const = 0;
  // Starts a transfer. It must be awaited before the next.
  virtual void post(const Transfer& transfer) = 0;
  // Waits for the last repeat or the first error. Empty where neither came in time.
  virtual std::optional<Completion> await(Seconds patience) = 0;

  std::optional<Completion> transfer(const Transfer& transfer, Seconds patience) {
    post(transfer);
    return await(patience);
  }
};

}  // namespace gdr
