#include "os/drivers/provider_api.hpp"
#include "os/drivers/queue_pair.hpp"

namespace gdr {
namespace {

// Both ends must agree on it, and one with the top bit set needs privilege.
constexpr std::uint32_t queue_key = 0x11111111;

// The operations that the device offers and for which memory could be registered.
std::uint64_t offered_operations(const DriverLibrary& provider, const OpenPort& port) {
  efa::DeviceAttributes device{};
  provider.must(efa::query_device, port.context, &device, std::uint32_t{sizeof device});
  std::uint64_t operations = 0;
  if (device.capabilities & efa::can_read && port.access & IBV_ACCESS_REMOTE_READ) {
    operations |= IBV_QP_EX_WITH_RDMA_READ;
  }
  if (device.capabilities & efa::can_write && port.access & IBV_ACCESS_REMOTE_WRITE) {
    operations |= IBV_QP_EX_WITH_RDMA_WRITE;
  }
  if (operations != 0) return operations;
  throw CallFailed{{.call = efa::query_device.name,
                    .code = CallResult::missing,
                    .name = "this EFA offers neither RDMA read nor RDMA write",
                    .domain = Domain::system}};
}

class SrdEndpoint final : public QueuePair {
 public:
  SrdEndpoint(const OpenPort& port, const Path& path, const DriverLibrary& provider, std::uint64_t operations)
      : QueuePair(port, path), operations_(operations) {
    ibv_qp_init_attr_ex wanted{.send_cq = completions_.pointer,
                               .recv_cq = completions_.pointer,
                               .cap = capacity,
                               .qp_type = IBV_QPT_DRIVER,
                               .comp_mask = IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
                               .pd = port.domain,
                               .send_ops_flags = operations};
    efa::QueuePairAttributes kind{.type = efa::reliable_datagram};
    adopt(provider.create(efa::create_queue_pair, port.context, &wanted, &kind, std::uint32_t{sizeof kind}));
    sender_ = port.verbs.create(efa::sender_of, queue_.pointer);
    move_to(IBV_QPS_INIT, {.qkey = queue_key, .port_num = port.number}, IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY);
    move_to(IBV_QPS_RTR, {}, 0);
    move_to(IBV_QPS_RTS, {.sq_psn = first_packet_}, IBV_QP_SQ_PSN);
  }

  // A request that is still under way uses the address handle, so the queue pair goes first.
  ~SrdEndpoint() override { queue_ = {}; }

  // There is no connection, but an EFA answers only those peers for which it holds an address handle.
  void connect(const EndpointDescription& peer) override {
    ibv_ah_attr address = address_of(peer);
    ibv_ah* handle = port_.verbs.create(GDR_VERB(ibv_create_ah), port_.domain, &address);
    peer_address_ = port_.verbs.own(handle, GDR_VERB(ibv_destroy_ah));
    peer_queue_ = peer.queue_pair;
  }

  bool can(Opcode opcode) const override {
    return (operations_ & (opcode == Opcode::write ? IBV_QP_EX_WITH_RDMA_WRITE : IBV_QP_EX_WITH_RDMA_READ)) != 0;
  }

  // Every request must ask for a completion, and they come in any order.
  void post(const Transfer& transfer) override {
    DriverLibrary::require(port_.verbs.guarded("ibv_wr_complete", [&] {
      ibv_wr_start(sender_);
      for (unsigned posted = 0; posted < transfer.repeats; ++posted) add_request(transfer);
      return ibv_wr_complete(sender_);
    }));
    completions_due_ = transfer.repeats;
  }

 private:
  void add_request(const Transfer& transfer) {
    sender_->wr_id = 0;
    sender_->wr_flags = IBV_SEND_SIGNALED;
    if (transfer.opcode == Opcode::write) {
      ibv_wr_rdma_write(sender_, transfer.remote.key, transfer.remote.address);
    } else {
      ibv_wr_rdma_read(sender_, transfer.remote.key, transfer.remote.address);
    }
    ibv_wr_set_sge(sender_, transfer.local.local_key, transfer.local.address,
                   static_cast<std::uint32_t>(transfer.size));
    ibv_wr_set_ud_addr(sender_, peer_address_.pointer, peer_queue_, queue_key);
  }

  std::uint64_t operations_;
  ibv_qp_ex* sender_ = nullptr;
  Owned<ibv_ah> peer_address_;
  std::uint32_t peer_queue_ = 0;
};

}  // namespace

std::unique_ptr<Endpoint> open_srd_endpoint(const OpenPort& port, const Path& path) {
  const DriverLibrary provider = port.verbs.load_also(efa::soname);
  return std::make_unique<SrdEndpoint>(port, path, provider, offered_operations(provider, port));
}

}  // namespace gdr
