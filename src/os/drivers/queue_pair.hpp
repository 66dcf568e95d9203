#pragma once

#include <infiniband/verbs.h>

#include "os/drivers/driver_library.hpp"
#include "os/drivers/endpoint.hpp"

// Many verbs exist in two versions, so each is named with its own.
#define GDR_VERB(name) GDR_SYMBOL(name, "IBVERBS_1.1")

namespace gdr {

// What an endpoint borrows from its adapter.
struct OpenPort {
  const DriverLibrary& verbs;
  ibv_context* context = nullptr;
  ibv_pd* domain = nullptr;
  std::uint8_t number = 1;
  int access = 0;  // the rights with which memory is registered
};

// A reliable connection (RC), which InfiniBand and RoCE have.
std::unique_ptr<Endpoint> open_rc_endpoint(const OpenPort& port, const Path& path);
// A scalable reliable datagram (SRD) queue pair, which EFA has instead.
std::unique_ptr<Endpoint> open_srd_endpoint(const OpenPort& port, const Path& path);

constexpr int mtu_in_bytes(ibv_mtu mtu) { return 128 << mtu; }

// What the two kinds of endpoint share: the completion queue, the queue pair, and the way to address a peer.
class QueuePair : public Endpoint {
 public:
  EndpointDescription describe() const override;
  std::optional<Completion> await(Seconds patience) override;

 protected:
  static constexpr ibv_qp_cap capacity{.max_send_wr = depth, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1};

  QueuePair(const OpenPort& port, Path path);

  void adopt(ibv_qp* queue) { queue_ = port_.verbs.own(queue, GDR_VERB(ibv_destroy_qp)); }
  void move_to(ibv_qp_state state, ibv_qp_attr attributes, int mask);
  ibv_ah_attr address_of(const EndpointDescription& peer) const;

  OpenPort port_;
  Path path_;
  std::uint32_t first_packet_;
  unsigned completions_due_ = 0;
  Owned<ibv_cq> completions_;
  Owned<ibv_qp> queue_;
};

}  // namespace gdr
