#include "system/drivers/connection.hpp"

#include <thread>

namespace gdr {
namespace {

constexpr int most_entries_tried = 8;

// Two limited members of a partition cannot talk, not even when they are the same port.
std::uint16_t full_membership(const Adapter& adapter, std::uint8_t port, int table_size) {
  constexpr unsigned full_member = 0x8000;
  for (int index = 0; index < std::min(table_size, most_entries_tried); ++index) {
    __be16 key = 0;
    if (adapter.verbs().attempt(GDR_VERB(ibv_query_pkey), adapter.context(), port, index, &key).failed()) break;
    if (be16toh(key) > full_member) return static_cast<std::uint16_t>(index);
  }
  return 0;
}

std::vector<int> gid_indices(const Port* port, bool ethernet, int table_size) {
  if (!ethernet) return {0};
  if (port && port->gids.known()) return collect(*port->gids, [](const Gid& gid) { return gid.index; });
  std::vector<int> all;
  for (int index = std::min(table_size, most_entries_tried) - 1; index >= 0; --index) all.push_back(index);
  return all;
}

}  // namespace

std::vector<SelfAddress> self_addresses(const Adapter& adapter) {
  Verbs& verbs = adapter.verbs();
  const Port* port = adapter.nic().best_port();
  const auto number = static_cast<std::uint8_t>(port ? port->number : 1);
  // The exported function fills in the older, shorter structure.
  ibv_port_attr state{};
  verbs.must(GDR_VERB(ibv_query_port), adapter.context(), number, reinterpret_cast<_compat_ibv_port_attr*>(&state));
  if (state.state != IBV_PORT_ACTIVE) return {};

  const bool ethernet = state.link_layer == IBV_LINK_LAYER_ETHERNET;
  SelfAddress address{.destination = {.dlid = state.lid, .port_num = number}, .mtu = state.active_mtu};
  if (!ethernet) address.partition = full_membership(adapter, number, state.pkey_tbl_len);
  if (!ethernet && !(state.flags & IBV_QPF_GRH_REQUIRED)) return {address};

  std::vector<SelfAddress> addresses;
  for (const int index : gid_indices(port, ethernet, state.gid_tbl_len)) {
    ibv_gid gid{};
    DriverLibrary::require(verbs.invoke(GDR_VERB(ibv_query_gid), [&](auto* query) {
      return query(adapter.context(), number, index, &gid) == 0 ? 0 : errno;
    }));
    if (gid.global.interface_id == 0) continue;
    address.destination.is_global = 1;
    address.destination.grh = {.dgid = gid, .sgid_index = static_cast<std::uint8_t>(index), .hop_limit = 64};
    addresses.push_back(address);
    if (addresses.size() == most_entries_tried) break;
  }
  return addresses;
}

Connection::Connection(const Adapter& adapter, const SelfAddress& address) : verbs_(adapter.verbs()) {
  completions_ = verbs_.make(GDR_VERB(ibv_create_cq), GDR_VERB(ibv_destroy_cq), adapter.context(),
                             static_cast<int>(depth), nullptr, nullptr, 0);
  ibv_qp_init_attr wanted{.send_cq = completions_.pointer,
                          .recv_cq = completions_.pointer,
                          .cap = {.max_send_wr = depth, .max_recv_wr = 1, .max_send_sge = 1, .max_recv_sge = 1},
                          .qp_type = IBV_QPT_RC};
  queue_ = verbs_.make(GDR_VERB(ibv_create_qp), GDR_VERB(ibv_destroy_qp), adapter.domain(), &wanted);
  move_to(IBV_QPS_INIT,
          {.qp_access_flags = IBV_ACCESS_REMOTE_WRITE,
           .pkey_index = address.partition,
           .port_num = address.destination.port_num},
          IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS);
  move_to(
      IBV_QPS_RTR,
      {.path_mtu = address.mtu,
       .dest_qp_num = queue_->qp_num,
       .ah_attr = address.destination,
       .max_dest_rd_atomic = 1,
       .min_rnr_timer = 12},
      IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER);
  // About half a second of retries, so that a wrong address answers before our own patience ends.
  move_to(IBV_QPS_RTS, {.max_rd_atomic = 1, .timeout = 14, .retry_cnt = 6},
          IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC);
}

void Connection::move_to(ibv_qp_state state, ibv_qp_attr attributes, int mask) {
  attributes.qp_state = state;
  verbs_.must(GDR_VERB(ibv_modify_qp), queue_.pointer, &attributes, mask | IBV_QP_STATE);
}

std::optional<ibv_wc> Connection::write(const Region& from, const Region& to, std::size_t size, Seconds patience,
                                        unsigned times) {
  ibv_sge source{from.address, static_cast<std::uint32_t>(size), from.mr->lkey};
  ibv_send_wr request{.sg_list = &source, .num_sge = 1, .opcode = IBV_WR_RDMA_WRITE};
  request.wr.rdma = {to.address, to.mr->rkey};
  DriverLibrary::require(verbs_.guarded("ibv_post_send", [&] {
    int error = 0;
    for (unsigned left = times; left > 0 && error == 0; --left) {
      ibv_send_wr* rejected = nullptr;
      request.send_flags = left == 1 ? IBV_SEND_SIGNALED : 0;
      error = ibv_post_send(queue_.pointer, &request, &rejected);
    }
    return error;
  }));

  ibv_wc completion{};
  int count = 0;
  DriverLibrary::require(verbs_.guarded("ibv_poll_cq", [&] {
    constexpr Seconds spin{0.02};
    const auto start = Clock::now();
    // The clock is read before the poll, so that a worker that was not scheduled still gets a last look.
    for (Seconds waited{0}; (count = ibv_poll_cq(completions_.pointer, 1, &completion)) == 0 && waited < patience;
         waited = Clock::now() - start) {
      if (waited > spin) std::this_thread::sleep_for(std::chrono::microseconds(500));
    }
    return count < 0 ? -count : 0;
  }));
  return count > 0 ? std::optional(completion) : std::nullopt;
}

}  // namespace gdr
