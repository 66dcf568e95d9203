// libibverbs.so.1: completion queues and RDMA writes between queue pairs of one process.
#include <algorithm>
#include <chrono>
#include <deque>
#include <optional>
#include <span>
#include <utility>

#include "verbs.h"

using namespace standin;
using Clock = std::chrono::steady_clock;

namespace {

constexpr uint64_t queue_bytes(uint64_t entries) { return round_up(entries * 64, 4096) + 4096; }

struct Completion {
  ibv_wc wc;
  Clock::time_point due;
  unsigned frees;  // send queue entries
};
struct Completions : ibv_cq {
  std::deque<Completion> entries;
  int users;
};
struct QueuePair : ibv_qp {
  ibv_qp_init_attr created;
  ibv_qp_attr attr;
  bool path_checked, stalled;
  unsigned outstanding, unsignaled;
  double gigabits;
  Clock::time_point busy_until;
  std::tuple<char*, char*, size_t> last_copy;
};
auto& pairs = *new std::map<uint32_t, QueuePair>;

struct Status {
  ibv_wc_status status = IBV_WC_SUCCESS;
  uint32_t vendor = 0;
};
struct Piece {
  char* bytes;
  size_t size;
  const Region* region;
};
using Pieces = std::vector<Piece>;

std::optional<Pieces> resolve(std::span<const ibv_sge> list, ibv_pd* pd, bool remote, unsigned access) {
  Pieces pieces;
  for (const ibv_sge& part : list) {
    if (!part.length) continue;
    const Region* region = find_region(part.lkey, remote);
    if (!region || region->pd != pd || (region->access & access) != access) return {};
    const uint64_t offset = part.addr - region->iova;
    if (offset > region->length || part.length > region->length - offset) return {};
    pieces.push_back({region->bytes + offset, part.length, region});
  }
  return pieces;
}

size_t total(std::span<const ibv_sge> list) {
  size_t size = 0;
  for (const ibv_sge& part : list) size += part.length;
  return size;
}

void copy(Pieces to, Pieces from) {
  for (auto t = to.begin(), f = from.begin(); t != to.end() && f != from.end(); t += !t->size, f += !f->size) {
    const size_t size = std::min(t->size, f->size);
    memmove(t->bytes, f->bytes, size);
    t->bytes += size, t->size -= size, f->bytes += size, f->size -= size;
  }
}

const Fault* transfer_fault(const char* effect, const Pieces& pieces, const char* direction) {
  for (const Piece& piece : pieces) {
    if (!piece.region) continue;
    Where where = piece.region->where;
    if (where.gpu) where.direction = direction;
    if (const Fault* fault = find_fault("transfer", effect, where)) return fault;
  }
  return nullptr;
}

// Whether packets from `qp` arrive at the port of `peer`.
bool addressed(const QueuePair& qp, const QueuePair& peer) {
  ibv_port_attr port;
  ibv_gid_entry entry;
  const ibv_ah_attr& to = qp.attr.ah_attr;
  if (query_port(peer.context, peer.attr.port_num, &port) || port.state != IBV_PORT_ACTIVE ||
      qp.attr.path_mtu > port.active_mtu)
    return false;
  if (port.link_layer == IBV_LINK_LAYER_INFINIBAND) return to.dlid == port.lid;
  for (int index = 0; index < port.gid_tbl_len; ++index)
    if (!read_gid(peer.context, peer.attr.port_num, index, &entry) &&
        !memcmp(&entry.gid, &to.grh.dgid, sizeof entry.gid))
      return true;
  return false;
}

QueuePair* connected_peer(QueuePair& qp) {
  const auto found = pairs.find(qp.attr.dest_qp_num);
  if (found == pairs.end()) return nullptr;
  QueuePair& peer = found->second;
  if ((peer.state != IBV_QPS_RTR && peer.state != IBV_QPS_RTS) || peer.attr.dest_qp_num != qp.qp_num) return nullptr;
  if (peer.attr.rq_psn != qp.attr.sq_psn) return nullptr;
  qp.path_checked = qp.path_checked || (addressed(qp, peer) && addressed(peer, qp));
  return qp.path_checked ? &peer : nullptr;
}

// Carries out one request. No status means that it never completes.
std::optional<Status> execute(QueuePair& qp, const ibv_send_wr& wr, Completion& done) {
  const std::span<const ibv_sge> list(wr.sg_list, wr.num_sge);
  const uint32_t size = total(list);
  done.wc.opcode = IBV_WC_RDMA_WRITE;
  done.wc.byte_len = size;

  std::string inlined;  // copied by the CPU, so a GPU address crashes here
  auto local = resolve(list, qp.pd, false, 0);
  if (wr.send_flags & IBV_SEND_INLINE) {
    for (const ibv_sge& part : list) inlined.append(reinterpret_cast<char*>(part.addr), part.length);
    local = {{inlined.data(), size, nullptr}};
  }
  if (qp.state == IBV_QPS_ERR) return Status{IBV_WC_WR_FLUSH_ERR, 0xf9};
  if (!local) return Status{IBV_WC_LOC_PROT_ERR, 0x53};
  QueuePair* peer = connected_peer(qp);
  if (!peer) return Status{IBV_WC_RETRY_EXC_ERR, 0x81};
  const ibv_sge far{wr.wr.rdma.remote_addr, size, wr.wr.rdma.rkey};
  const auto remote = resolve({&far, 1}, peer->pd, true, IBV_ACCESS_REMOTE_WRITE);
  if (!(peer->attr.qp_access_flags & IBV_ACCESS_REMOTE_WRITE)) return Status{IBV_WC_REM_INV_REQ_ERR, 0x8a};
  if (!remote) return Status{IBV_WC_REM_ACCESS_ERR, 0x88};

  const Pieces &from = *local, &to = *remote;
  const auto fault = [&](const char* effect) {
    const Fault* found = transfer_fault(effect, from, "from-gpu");
    return found ? found : transfer_fault(effect, to, "to-gpu");
  };
  if (fault("stall")) return {};
  if (const Fault* f = fault("status")) return Status{ibv_wc_status(f->value), uint32_t(f->detail)};
  if (transfer_fault("unreachable", *local, "from-gpu")) return Status{IBV_WC_LOC_PROT_ERR, 0x51};
  if (fault("unreachable")) return Status{IBV_WC_REM_OP_ERR, 0x89};

  if (size && !fault("lost")) {
    // Buffers may not change while a request is outstanding, so a repeat need not be copied. That keeps timings even.
    const auto this_copy = std::tuple(to[0].bytes, from[0].bytes, size_t{size});
    if (qp.outstanding == 1 || this_copy != qp.last_copy || !from[0].region || fault("corrupt")) copy(to, from);
    qp.last_copy = this_copy;
    if (fault("corrupt")) to[0].bytes[std::min<size_t>(size, to[0].size) * 3 / 4] ^= 0x10;
  }
  const Fault *cap = fault("cap"), *delay = fault("delay");
  done.due = qp.busy_until = std::max(done.due, qp.busy_until) +
                             std::chrono::nanoseconds(uint64_t(size * 8.0 / (cap ? cap->value : qp.gigabits)));
  done.due += std::chrono::microseconds(delay ? delay->value * 1000 : 2);
  return Status{};
}

struct Transition {
  ibv_qp_state from, to;
  int required, optional;
};
constexpr int to_init = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
constexpr int later =
    IBV_QP_CUR_STATE | IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER | IBV_QP_PATH_MIG_STATE;
constexpr Transition transitions[] = {
    {IBV_QPS_RESET, IBV_QPS_INIT, to_init, 0},
    {IBV_QPS_INIT, IBV_QPS_INIT, 0, to_init},
    {IBV_QPS_INIT, IBV_QPS_RTR,
     IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER,
     IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX},
    {IBV_QPS_RTR, IBV_QPS_RTS,
     IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC, later},
    {IBV_QPS_RTS, IBV_QPS_RTS, 0, later}};

bool allowed(ibv_qp_state from, ibv_qp_state to, int mask) {
  for (const Transition& t : transitions)
    if (t.from == from && t.to == to) return (mask & ~t.optional) == t.required;
  return !mask && (to == IBV_QPS_RESET || to == IBV_QPS_ERR);
}

int check_path(const QueuePair& qp, const ibv_qp_attr& wanted) {
  ibv_port_attr port;
  ibv_gid_entry source;
  const ibv_ah_attr& to = wanted.ah_attr;
  if (to.port_num != qp.attr.port_num || query_port(qp.context, to.port_num, &port)) return EINVAL;
  if (wanted.path_mtu < IBV_MTU_256 || wanted.path_mtu > IBV_MTU_4096 || wanted.max_dest_rd_atomic > 16) return EINVAL;
  if (!to.is_global) return port.link_layer == IBV_LINK_LAYER_ETHERNET ? EINVAL : 0;
  if (int error = read_gid(qp.context, to.port_num, to.grh.sgid_index, &source)) return error;
  return source.gid_type == IBV_GID_TYPE_ROCE_V2 && port.state != IBV_PORT_ACTIVE ? ENETUNREACH : 0;
}

}  // namespace

int standin::post_send(ibv_qp* handle, ibv_send_wr* wr, ibv_send_wr** bad) {
  if (int error = inject_on("ibv_post_send", handle->context)) return *bad = wr, error;
  const Lock lock;
  auto& qp = *static_cast<QueuePair*>(handle);
  for (const ibv_qp_cap& cap = qp.created.cap; wr; wr = wr->next) {
    if ((qp.state != IBV_QPS_RTS && qp.state != IBV_QPS_ERR) || wr->opcode != IBV_WR_RDMA_WRITE)
      return *bad = wr, EINVAL;
    if (qp.outstanding >= cap.max_send_wr || std::cmp_greater(wr->num_sge, cap.max_send_sge)) return *bad = wr, ENOMEM;
    if (wr->send_flags & IBV_SEND_INLINE && total({wr->sg_list, size_t(wr->num_sge)}) > cap.max_inline_data)
      return *bad = wr, ENOMEM;
    ++qp.outstanding, ++qp.unsignaled;
    Completion done = {{.wr_id = wr->wr_id, .qp_num = qp.qp_num}, Clock::now()};
    const auto result = qp.stalled ? std::nullopt : execute(qp, *wr, done);
    if ((qp.stalled = !result)) continue;
    done.wc.status = result->status, done.wc.vendor_err = result->vendor;
    if (result->status) qp.state = IBV_QPS_ERR;
    if (!result->status && !qp.created.sq_sig_all && !(wr->send_flags & IBV_SEND_SIGNALED)) continue;
    done.frees = std::exchange(qp.unsignaled, 0);
    static_cast<Completions*>(qp.send_cq)->entries.push_back(done);
  }
  return 0;
}

int standin::poll_cq(ibv_cq* cq, int room, ibv_wc* out) {
  if (int error = inject_on("ibv_poll_cq", cq->context)) return -error;
  const Lock lock;
  auto& entries = static_cast<Completions*>(cq)->entries;
  int count = 0;
  for (; count < room && !entries.empty() && entries[0].due <= Clock::now(); entries.pop_front()) {
    if (pairs.contains(entries[0].wc.qp_num)) pairs[entries[0].wc.qp_num].outstanding -= entries[0].frees;
    out[count++] = entries[0].wc;
  }
  return count;
}

ibv_cq* ibv_create_cq(ibv_context* context, int size, void* user, ibv_comp_channel* channel, int vector) {
  if (int error = inject_on(__func__, context)) return fail(error);
  const Lock lock;
  if (size < 1 || size > 4194303 || vector) return fail(EINVAL);
  if (int error = pin(queue_bytes(size))) return fail(error);
  return new Completions{{context, channel, user, 0, size}};
}

int ibv_destroy_cq(ibv_cq* handle) {
  if (int error = inject_on(__func__, handle->context)) return error;
  const Lock lock;
  auto* cq = static_cast<Completions*>(handle);
  return cq->users ? EBUSY : (unpin(queue_bytes(cq->cqe)), delete cq, 0);
}

static void count_user(const ibv_qp& qp, int change) {
  static_cast<Domain*>(qp.pd)->users += change;
  for (ibv_cq* cq : {qp.send_cq, qp.recv_cq}) static_cast<Completions*>(cq)->users += change;
}

ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* wanted) {
  if (int error = inject_on(__func__, pd->context)) return fail(error);
  const Lock lock;
  const ibv_qp_cap& cap = wanted->cap;
  if (wanted->qp_type != IBV_QPT_RC || nic_of(pd->context).provider == "efa") return fail(EOPNOTSUPP);
  if (!wanted->send_cq || !wanted->recv_cq || std::max(cap.max_send_wr, cap.max_recv_wr) > 32768 ||
      std::max(cap.max_send_sge, cap.max_recv_sge) > 30 || cap.max_inline_data > 828)
    return fail(EINVAL);
  if (int error = pin(queue_bytes(cap.max_send_wr + cap.max_recv_wr))) return fail(error);
  static uint32_t number = 0x100;
  QueuePair& qp = pairs[++number];
  static_cast<ibv_qp&>(qp) = {
      pd->context, wanted->qp_context, pd,        wanted->send_cq, wanted->recv_cq, nullptr, number,
      number,      IBV_QPS_RESET,      IBV_QPT_RC};
  qp.created = *wanted;
  count_user(qp, 1);
  return &qp;
}

int ibv_modify_qp(ibv_qp* handle, ibv_qp_attr* wanted, int mask) {
  auto& qp = *static_cast<QueuePair*>(handle);
  const ibv_qp_state next = mask & IBV_QP_STATE ? wanted->qp_state : qp.state;
  if (int error = next == IBV_QPS_RTR ? inject_on(__func__, qp.context) : 0) return errno = error;
  const Lock lock;
  const std::string port = nic_of(qp.context).port(mask & IBV_QP_PORT ? wanted->port_num : qp.attr.port_num);
  if (!allowed(qp.state, next, mask & ~IBV_QP_STATE) || (mask & IBV_QP_PORT && !exists(port))) return errno = EINVAL;
  if (mask & IBV_QP_PKEY_INDEX && !exists(port + "/pkeys/" + std::to_string(wanted->pkey_index))) return errno = EINVAL;
  if (mask & IBV_QP_AV) {
    if (int error = check_path(qp, *wanted)) return errno = error;
    qp.attr.ah_attr = wanted->ah_attr, qp.attr.path_mtu = wanted->path_mtu, qp.attr.dest_qp_num = wanted->dest_qp_num;
    qp.attr.rq_psn = wanted->rq_psn & 0xffffff, qp.attr.max_dest_rd_atomic = wanted->max_dest_rd_atomic;
    qp.gigabits = 0.95 * std::max<uint64_t>(1, read_number(port + "/rate"));
  }
  if (mask & IBV_QP_PORT) qp.attr.port_num = wanted->port_num;
  if (mask & IBV_QP_ACCESS_FLAGS) qp.attr.qp_access_flags = wanted->qp_access_flags;
  if (mask & IBV_QP_SQ_PSN) qp.attr.sq_psn = wanted->sq_psn & 0xffffff;
  if (next == IBV_QPS_RESET) {
    std::erase_if(static_cast<Completions*>(qp.send_cq)->entries,
                  [&](auto& entry) { return entry.wc.qp_num == qp.qp_num; });
    qp.outstanding = qp.unsignaled = 0, qp.path_checked = qp.stalled = false;
  }
  return qp.state = next, 0;
}

int ibv_destroy_qp(ibv_qp* handle) {
  if (int error = inject_on(__func__, handle->context)) return error;
  const Lock lock;
  const ibv_qp_cap cap = static_cast<QueuePair*>(handle)->created.cap;
  unpin(queue_bytes(cap.max_send_wr + cap.max_recv_wr));
  count_user(*handle, -1);
  const uint32_t number = handle->qp_num;
  return pairs.erase(number), 0;
}
