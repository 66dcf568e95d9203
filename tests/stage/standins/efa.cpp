// libefa.so.1: what an EFA can do, and SRD queue pairs with the ibv_wr_* calls. The checks and their order are those
// of rdma-core's provider; the limits are typical ones.
#include <infiniband/efadv.h>

#include <algorithm>
#include <utility>

#include "queues.h"

using namespace standin;

namespace {

constexpr uint32_t longest_send_queue = 4096;
constexpr uint16_t most_send_entries = 2;
constexpr uint16_t most_receive_entries = 3;
constexpr uint16_t longest_inline = 32;

bool is_efa(ibv_context* context) { return nic_of(context).provider == "efa"; }

uint64_t offered_operations(ibv_context* context) {
  const uint32_t capabilities = efa_capabilities(nic_of(context));
  uint64_t offered = IBV_QP_EX_WITH_SEND | IBV_QP_EX_WITH_SEND_WITH_IMM;
  if (capabilities & efa_reads) offered |= IBV_QP_EX_WITH_RDMA_READ;
  if (capabilities & efa_writes) offered |= IBV_QP_EX_WITH_RDMA_WRITE | IBV_QP_EX_WITH_RDMA_WRITE_WITH_IMM;
  return offered;
}

// All that follows the queue pair's type is reserved or optional, and we offer none of the options.
bool only_type_is_set(const efadv_qp_init_attr* wanted, uint32_t size) {
  constexpr size_t type_end = offsetof(efadv_qp_init_attr, driver_qp_type) + sizeof wanted->driver_qp_type;
  const auto* bytes = reinterpret_cast<const char*>(wanted);
  return size >= type_end && wanted->comp_mask == 0 &&
         std::all_of(bytes + type_end, bytes + size, [](char byte) { return byte == 0; });
}

int check_queue_pair(ibv_context* context, const ibv_qp_init_attr_ex& wanted, const efadv_qp_init_attr* own,
                     uint32_t own_size) {
  if (wanted.qp_type != IBV_QPT_DRIVER || !only_type_is_set(own, own_size)) return EINVAL;
  const bool unknown_fields = wanted.comp_mask & ~(IBV_QP_INIT_ATTR_PD | IBV_QP_INIT_ATTR_SEND_OPS_FLAGS);
  const bool unknown_operations =
      wanted.comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS && wanted.send_ops_flags & ~offered_operations(context);
  if (own->driver_qp_type != EFADV_QP_DRIVER_TYPE_SRD || unknown_fields || unknown_operations) return EOPNOTSUPP;
  const ibv_qp_cap& cap = wanted.cap;
  const bool too_large = cap.max_send_wr > longest_send_queue || cap.max_send_sge > most_send_entries ||
                         cap.max_recv_sge > most_receive_entries || cap.max_inline_data > longest_inline;
  return !(wanted.comp_mask & IBV_QP_INIT_ATTR_PD) || wanted.srq || too_large ? EINVAL : 0;
}

std::vector<Request>& batch_of(ibv_qp_ex* qp) { return static_cast<QueuePair*>(qp)->batch; }

// The id and flags are taken at this moment, so setting them later has no effect.
template <ibv_wr_opcode opcode>
void add_request(ibv_qp_ex* qp, uint32_t remote_key, uint64_t remote_address) {
  batch_of(qp).push_back({.id = qp->wr_id,
                          .opcode = opcode,
                          .flags = qp->wr_flags,
                          .remote_address = remote_address,
                          .remote_key = remote_key});
}

void set_memory(ibv_qp_ex* qp, uint32_t lkey, uint64_t address, uint32_t length) {
  batch_of(qp).back().local = {{address, length, lkey}};
}

void set_destination(ibv_qp_ex* qp, ibv_ah* handle, uint32_t number, uint32_t key) {
  Request& request = batch_of(qp).back();
  request.destination = static_cast<AddressHandle*>(handle)->destination;
  request.destination_number = number;
  request.destination_key = key;
}

// If one request is refused, none is posted.
int complete_batch(ibv_qp_ex* handle) {
  auto& qp = *static_cast<QueuePair*>(handle);
  const std::vector<Request> batch = std::exchange(qp.batch, {});
  int error = batch.empty() ? 0 : inject("ibv_wr_complete", place_of(qp, batch.front()));
  const Lock lock;
  for (size_t index = 0; index < batch.size() && !error; ++index) error = check_request(qp, batch[index], index);
  if (error) return error;
  for (const Request& request : batch) carry_out(qp, request);
  return 0;
}

// An operation that was not asked for stays a null pointer, so that calling it crashes.
void offer_operations(QueuePair& qp, uint64_t operations) {
  qp.extended = true;
  qp.wr_start = [](ibv_qp_ex* started) { batch_of(started).clear(); };
  qp.wr_abort = qp.wr_start;
  qp.wr_complete = complete_batch;
  qp.wr_set_sge = set_memory;
  qp.wr_set_ud_addr = set_destination;
  if (operations & IBV_QP_EX_WITH_RDMA_READ) qp.wr_rdma_read = add_request<IBV_WR_RDMA_READ>;
  if (operations & IBV_QP_EX_WITH_RDMA_WRITE) qp.wr_rdma_write = add_request<IBV_WR_RDMA_WRITE>;
  if (operations & IBV_QP_EX_WITH_SEND) qp.wr_send = [](ibv_qp_ex* sender) { add_request<IBV_WR_SEND>(sender, 0, 0); };
}

}  // namespace

int efadv_query_device(ibv_context* context, efadv_device_attr* out, uint32_t size) {
  if (const int error = inject(__func__, on_nic(context))) return error;
  if (!is_efa(context)) return EOPNOTSUPP;
  if (size < offsetof(efadv_device_attr, device_caps)) return EINVAL;
  efadv_device_attr limits = {.max_sq_wr = longest_send_queue,
                              .max_rq_wr = longest_work_queue,
                              .max_sq_sge = most_send_entries,
                              .max_rq_sge = most_receive_entries,
                              .inline_buf_size = longest_inline,
                              .device_caps = EFADV_DEVICE_ATTR_CAPS_RNR_RETRY};
  // The RDMA bits are reported only to a caller that has room for the size limit too.
  if (size >= sizeof limits && efa_capabilities(nic_of(context))) {
    limits.device_caps |= efa_capabilities(nic_of(context));
    limits.max_rdma_size = 1 << 30;
  }
  memset(out, 0, size);
  memcpy(out, &limits, std::min<size_t>(size, sizeof limits));
  return 0;
}

ibv_qp* efadv_create_qp_ex(ibv_context* context, ibv_qp_init_attr_ex* wanted, efadv_qp_init_attr* own, uint32_t size) {
  int error = inject(__func__, on_nic(context));
  if (!error) error = is_efa(context) ? check_queue_pair(context, *wanted, own, size) : EOPNOTSUPP;
  if (error) return fail(error);
  const Lock lock;
  QueuePair* qp = add_queue_pair(wanted->pd, {.qp_context = wanted->qp_context,
                                              .send_cq = wanted->send_cq,
                                              .recv_cq = wanted->recv_cq,
                                              .cap = wanted->cap,
                                              .qp_type = wanted->qp_type,
                                              .sq_sig_all = wanted->sq_sig_all});
  if (!qp) return nullptr;
  if (wanted->comp_mask & IBV_QP_INIT_ATTR_SEND_OPS_FLAGS) offer_operations(*qp, wanted->send_ops_flags);
  return &qp->qp_base;
}
