#include "os/drivers/queue_pair.hpp"

namespace gdr {
namespace {

ibv_mtu largest_mtu_within(int bytes) {
  for (const ibv_mtu mtu : {IBV_MTU_4096, IBV_MTU_2048, IBV_MTU_1024, IBV_MTU_512}) {
    if (mtu_in_bytes(mtu) <= bytes) return mtu;
  }
  return IBV_MTU_256;
}

class RcEndpoint final : public QueuePair {
 public:
  RcEndpoint(const OpenPort& port, const Path& path) : QueuePair(port, path) {
    ibv_qp_init_attr wanted{
        .send_cq = completions_.pointer, .recv_cq = completions_.pointer, .cap = capacity, .qp_type = IBV_QPT_RC};
    adopt(port.verbs.create(GDR_VERB(ibv_create_qp), port.domain, &wanted));
    move_to(IBV_QPS_INIT,
            {.qp_access_flags = IBV_ACCESS_REMOTE_WRITE | IBV_ACCESS_REMOTE_READ,
             .pkey_index = static_cast<std::uint16_t>(path.partition_index),
             .port_num = port.number},
            IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
  }

  void connect(const EndpointDescription& peer) override {
    move_to(IBV_QPS_RTR,
            {.path_mtu = largest_mtu_within(std::min(path_.mtu, peer.mtu)),
             .rq_psn = peer.first_packet,
             .dest_qp_num = peer.queue_pair,
             .ah_attr = address_of(peer),
             .max_dest_rd_atomic = 1,
             .min_rnr_timer = 12},
            IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC |
                IBV_QP_MIN_RNR_TIMER);
    move_to(IBV_QPS_RTS,
            {.sq_psn = first_packet_,
             .max_rd_atomic = 1,
             .timeout = ack_timeout_exponent,
             .retry_cnt = static_cast<std::uint8_t>(path_.retries)},
            IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
  }

  bool can(Opcode /*opcode*/) const override { return true; }

  // Requests complete in order, so only the last asks for a completion. One that fails gives one unasked.
  void post(const Transfer& transfer) override {
    ibv_sge local{.addr = transfer.local.address,
                  .length = static_cast<std::uint32_t>(transfer.size),
                  .lkey = transfer.local.local_key};
    ibv_send_wr request{.sg_list = &local,
                        .num_sge = 1,
                        .opcode = transfer.opcode == Opcode::write ? IBV_WR_RDMA_WRITE : IBV_WR_RDMA_READ};
    request.wr.rdma = {.remote_addr = transfer.remote.address, .rkey = transfer.remote.key};
    DriverLibrary::require(port_.verbs.guarded("ibv_post_send", [&] {
      int error = 0;
      for (unsigned left = transfer.repeats; left > 0 && error == 0; --left) {
        ibv_send_wr* rejected = nullptr;
        request.send_flags = left == 1 ? IBV_SEND_SIGNALED : 0;
        error = ibv_post_send(queue_.pointer, &request, &rejected);
      }
      return error;
    }));
    completions_due_ = 1;
  }
};

}  // namespace

std::unique_ptr<Endpoint> open_rc_endpoint(const OpenPort& port, const Path& path) {
  return std::make_unique<RcEndpoint>(port, path);
}

}  // namespace gdr
