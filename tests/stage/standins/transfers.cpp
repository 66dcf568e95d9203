// libibverbs.so.1: the near end of a transfer, from posting work to polling for its completion.
#include <algorithm>
#include <atomic>
#include <map>
#include <utility>

#include "wire.h"

using namespace standin;

namespace {

struct Status {
  ibv_wc_status code = IBV_WC_SUCCESS;
  uint32_t vendor = 0;
};
struct Reported {
  Result result;
  Status by_mlx5;
  Status by_efa;
};
constexpr Reported statuses[] = {{Result::flushed, {IBV_WC_WR_FLUSH_ERR, 0xf9}, {IBV_WC_WR_FLUSH_ERR, 1}},
                                 {Result::too_long, {IBV_WC_LOC_LEN_ERR, 0x68}, {IBV_WC_LOC_LEN_ERR, 6}},
                                 {Result::bad_local_key, {IBV_WC_LOC_PROT_ERR, 0x53}, {IBV_WC_LOC_PROT_ERR, 5}},
                                 {Result::bad_remote_key, {IBV_WC_REM_ACCESS_ERR, 0x88}, {IBV_WC_REM_ACCESS_ERR, 7}},
                                 {Result::no_peer, {IBV_WC_RETRY_EXC_ERR, 0x81}, {IBV_WC_RESP_TIMEOUT_ERR, 15}},
                                 {Result::no_receive, {IBV_WC_RNR_RETRY_EXC_ERR, 0x87}, {IBV_WC_RNR_RETRY_EXC_ERR, 10}},
                                 {Result::not_allowed, {IBV_WC_REM_INV_REQ_ERR, 0x8a}, {IBV_WC_REM_INV_REQ_ERR, 11}},
                                 {Result::local_unreachable, {IBV_WC_LOC_PROT_ERR, 0x51}, {IBV_WC_LOC_PROT_ERR, 5}},
                                 {Result::remote_unreachable, {IBV_WC_REM_OP_ERR, 0x89}, {IBV_WC_REM_ACCESS_ERR, 7}}};

Status status_of(const QueuePair& qp, const Effects& effects) {
  if (effects.result == Result::injected_status) {
    return {ibv_wc_status(effects.status.value), uint32_t(effects.status.detail)};
  }
  for (const Reported& row : statuses) {
    if (row.result == effects.result) return qp.is_srd() ? row.by_efa : row.by_mlx5;
  }
  return {};
}

// A timing posts one large request many times at once. Copying only the first keeps the timings even.
bool repeats_last(QueuePair& qp, const Request& request) {
  const bool plain_rdma = request.opcode == IBV_WR_RDMA_WRITE || is_read(request.opcode);
  if (!plain_rdma || request.size() < 64 * KiB) return false;
  const std::tuple this_copy(request.local[0].addr, request.remote_address, request.size());
  const bool same = std::exchange(qp.last_copy, this_copy) == this_copy;
  return same && qp.outstanding > 1;
}

Packet packet_of(QueuePair& qp, const Request& request) {
  const ibv_qp_attr& connection = qp.attributes;
  Packet packet = {.opcode = request.opcode,
                   .size = request.size(),
                   .remote_address = request.remote_address,
                   .remote_key = request.remote_key,
                   .immediate = request.immediate,
                   .source_number = qp.qp_base.qp_num,
                   .source = qp.address,
                   .repeat = repeats_last(qp, request)};
  if (qp.is_srd()) {
    packet.destination_number = request.destination_number;
    packet.sequence_or_key = request.destination_key;
    packet.destination.gid = request.destination;
  } else {
    packet.destination_number = connection.dest_qp_num;
    packet.sequence_or_key = connection.sq_psn;
    packet.destination = {
        .lid = connection.ah_attr.dlid, .gid = connection.ah_attr.grh.dgid, .mtu = connection.path_mtu};
  }
  return packet;
}

// The CPU copies inline data, so a GPU address crashes here.
std::string inline_bytes(const Request& request) {
  std::string bytes;
  for (const ibv_sge& part : request.local) bytes.append(reinterpret_cast<const char*>(part.addr), part.length);
  return bytes;
}

std::optional<Buffer> local_buffer(const QueuePair& qp, const Request& request) {
  if (request.flags & IBV_SEND_INLINE) return Buffer();
  return Buffer::find(request.local, find_local_region, qp, is_read(request.opcode) ? IBV_ACCESS_LOCAL_WRITE : 0);
}

Effects execute(QueuePair& qp, const Request& request) {
  if (qp.qp_base.state == IBV_QPS_ERR) return {Result::flushed};
  if (qp.is_srd() && is_send(request.opcode) && request.size() > efa_longest_send) return {Result::too_long};
  const auto buffer = local_buffer(qp, request);
  if (!buffer) return {Result::bad_local_key};
  Packet packet = packet_of(qp, request);
  thread_local std::string payload;  // kept, since a fresh one costs more than the copy
  if (request.flags & IBV_SEND_INLINE) payload = inline_bytes(request);
  if (!is_read(request.opcode)) buffer->read(packet, payload, Result::local_unreachable);
  if (packet.effects.result == Result::done) deliver(packet, payload);
  if (is_read(request.opcode)) buffer->write(packet, payload, Result::local_unreachable);
  return packet.effects;
}

// When the completion is due, if the request was posted at `start`. The queue pairs of an open NIC share its rate.
Clock::time_point schedule(QueuePair& qp, const Request& request, const Effects& effects, Clock::time_point start) {
  static std::map<const ibv_context*, Clock::time_point> busy_nics;
  Clock::time_point& busy_until = busy_nics[qp.qp_base.context];
  const double nanoseconds = request.size() * 8.0 / (effects.cap_gigabits ? effects.cap_gigabits : qp.gigabits);
  busy_until = std::max(start, busy_until) + std::chrono::nanoseconds(uint64_t(nanoseconds));
  return busy_until + std::chrono::microseconds(2) + std::chrono::milliseconds(effects.delay_ms);
}

// How long a NIC tries before it gives status 12. Without the setting ack-floor it gives up at once.
std::chrono::microseconds time_to_give_up(const QueuePair& qp) {
  const uint64_t floor_ms = setting("ack-floor", on_nic(qp.qp_base.context), 0);
  if (!floor_ms) return {};
  const uint64_t twice_the_timeout = ((uint64_t{2} * 4096) << qp.attributes.timeout) / 1000;
  return std::chrono::microseconds(std::max(floor_ms * 1000, twice_the_timeout) * (qp.attributes.retry_cnt + 1));
}

ibv_wc_opcode completed_as(const Request& request) {
  if (is_send(request.opcode)) return IBV_WC_SEND;
  return is_read(request.opcode) ? IBV_WC_RDMA_READ : IBV_WC_RDMA_WRITE;
}

// Runs the command of --on-transfer, once in each process.
void announce_gpu_transfer() {
  static std::atomic_flag announced;
  if (announced.test_and_set()) return;
  const std::string command = stage_file("on-transfer");
  if (!command.empty() && system(command.c_str()) > 0) abort();  // NOLINT(bugprone-command-processor,cert-env33-c)
}

Request request_of(const ibv_send_wr& wr) {
  return {.id = wr.wr_id,
          .opcode = wr.opcode,
          .flags = wr.send_flags,
          .local = {wr.sg_list, wr.sg_list + wr.num_sge},
          .remote_address = wr.wr.rdma.remote_addr,
          .remote_key = wr.wr.rdma.rkey,
          .immediate = wr.imm_data};
}

int post_one(QueuePair& qp, const ibv_send_wr& wr) {
  Request request = request_of(wr);
  if (qp.is_srd()) {
    if (!is_send(request.opcode)) return EINVAL;  // an EFA takes RDMA only through the ibv_wr_* calls
    request.destination = static_cast<AddressHandle*>(wr.wr.ud.ah)->destination;
    request.destination_number = wr.wr.ud.remote_qpn;
    request.destination_key = wr.wr.ud.remote_qkey;
  }
  if (const int error = inject("ibv_post_send", place_of(qp, request))) return error;
  const Lock lock;
  const int error = check_request(qp, request, 0);
  if (!error) carry_out(qp, request);
  return error;
}

}  // namespace

Where standin::place_of(const QueuePair& qp, const Request& request) {
  const Lock lock;
  const Region* local = request.local.empty() ? nullptr : find_local_region(request.local[0].lkey);
  const Region* remote = is_send(request.opcode) ? nullptr : find_remote_region(request.remote_key);
  if (remote && remote->where.gpu) return remote->where;
  return local ? local->where : on_nic(qp.qp_base.context);
}

int standin::check_request(const QueuePair& qp, const Request& request, size_t queued_before) {
  const ibv_qp_cap& cap = qp.created.cap;
  const bool signaled = request.flags & IBV_SEND_SIGNALED || qp.created.sq_sig_all;
  const bool srd_accepts = signaled && !(request.flags & ~(IBV_SEND_SIGNALED | IBV_SEND_INLINE));
  const bool ready = qp.qp_base.state == IBV_QPS_RTS || (qp.qp_base.state == IBV_QPS_ERR && !qp.is_srd());
  const bool known = is_send(request.opcode) || is_read(request.opcode) || is_write(request.opcode);
  if (!ready || !known || (qp.is_srd() && !srd_accepts)) return EINVAL;
  const bool too_large =
      request.flags & IBV_SEND_INLINE ? request.size() > cap.max_inline_data : request.local.size() > cap.max_send_sge;
  return too_large || qp.outstanding + queued_before >= cap.max_send_wr ? ENOMEM : 0;
}

// An error ends a reliable connection. An SRD queue pair carries on.
void standin::carry_out(QueuePair& qp, const Request& request) {
  ++qp.outstanding;
  ++qp.unsignaled;
  if (place_of(qp, request).gpu) announce_gpu_transfer();
  const Clock::time_point start = Clock::now();
  const Effects effects = qp.stalled ? Effects{Result::never_completes} : execute(qp, request);
  Clock::time_point due = schedule(qp, request, effects, start);
  const Status status = status_of(qp, effects);
  if (status.code == IBV_WC_RETRY_EXC_ERR) due += time_to_give_up(qp);
  qp.stalled = effects.result == Result::never_completes;
  const bool failed = status.code != IBV_WC_SUCCESS;
  if (failed && !qp.is_srd()) qp.qp_base.state = IBV_QPS_ERR;
  const bool reported = failed || qp.created.sq_sig_all || request.flags & IBV_SEND_SIGNALED;
  if (qp.stalled || !reported) return;
  const ibv_wc wc = {.wr_id = request.id,
                     .status = status.code,
                     .opcode = completed_as(request),
                     .vendor_err = status.vendor,
                     .byte_len = request.size(),
                     .qp_num = qp.qp_base.qp_num};
  auto& completions = static_cast<CompletionQueue*>(qp.qp_base.send_cq)->entries;
  completions.push_back({.wc = wc, .due = due, .frees = std::exchange(qp.unsignaled, 0)});
}

int standin::post_send(ibv_qp* handle, ibv_send_wr* first, ibv_send_wr** bad) {
  for (ibv_send_wr* wr = first; wr; wr = wr->next) {
    if (const int error = post_one(pair_of(handle), *wr)) {
      *bad = wr;
      return error;
    }
  }
  return 0;
}

int standin::post_receive(ibv_qp* handle, ibv_recv_wr* first, ibv_recv_wr** bad) {
  int error = inject("ibv_post_recv", on_nic(handle->context));
  const Lock lock;
  QueuePair& qp = pair_of(handle);
  for (ibv_recv_wr* wr = first; wr; wr = wr->next) {
    if (handle->state == IBV_QPS_RESET || std::cmp_greater(wr->num_sge, qp.created.cap.max_recv_sge)) error = EINVAL;
    if (qp.receives.size() >= qp.created.cap.max_recv_wr) error = ENOMEM;
    if (error) {
      *bad = wr;
      break;
    }
    qp.receives.push_back({.id = wr->wr_id, .local = {wr->sg_list, wr->sg_list + wr->num_sge}});
  }
  return error;
}

int standin::poll_cq(ibv_cq* cq, int room, ibv_wc* out) {
  if (const int error = inject("ibv_poll_cq", on_nic(cq->context))) return -error;
  const Lock lock;
  auto& entries = static_cast<CompletionQueue*>(cq)->entries;
  int count = 0;
  while (count < room && !entries.empty() && entries.front().due <= Clock::now()) {
    if (QueuePair* qp = find_queue_pair(entries.front().wc.qp_num)) qp->outstanding -= entries.front().frees;
    out[count++] = entries.front().wc;
    entries.pop_front();
  }
  return count;
}
