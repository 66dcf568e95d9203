// libibverbs.so.1: making, connecting and destroying queues.
#include <algorithm>
#include <map>

#include "wire.h"

using namespace standin;

namespace {

auto& queue_pairs = *new std::map<uint32_t, QueuePair>;  // by number

constexpr uint64_t queue_bytes(uint64_t entries) { return round_up(entries * 64, 4096) + 4096; }
uint64_t queue_bytes(const ibv_qp_cap& cap) { return queue_bytes(cap.max_send_wr + cap.max_recv_wr); }

void count_user(const ibv_qp& qp, int change) {
  static_cast<Domain*>(qp.pd)->users += change;
  for (ibv_cq* cq : {qp.send_cq, qp.recv_cq}) static_cast<CompletionQueue*>(cq)->users += change;
}

struct Transition {
  ibv_qp_state from;
  ibv_qp_state to;
  int required;
  int optional;
};

constexpr int rc_init = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_ACCESS_FLAGS;
constexpr int rc_path =
    IBV_QP_AV | IBV_QP_PATH_MTU | IBV_QP_DEST_QPN | IBV_QP_RQ_PSN | IBV_QP_MAX_DEST_RD_ATOMIC | IBV_QP_MIN_RNR_TIMER;
constexpr int rc_retries =
    IBV_QP_TIMEOUT | IBV_QP_RETRY_CNT | IBV_QP_RNR_RETRY | IBV_QP_SQ_PSN | IBV_QP_MAX_QP_RD_ATOMIC;
constexpr int rc_later =
    IBV_QP_CUR_STATE | IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_MIN_RNR_TIMER | IBV_QP_PATH_MIG_STATE;
constexpr Transition rc_transitions[] = {
    {IBV_QPS_RESET, IBV_QPS_INIT, rc_init, 0},
    {IBV_QPS_INIT, IBV_QPS_INIT, 0, rc_init},
    {IBV_QPS_INIT, IBV_QPS_RTR, rc_path, IBV_QP_ALT_PATH | IBV_QP_ACCESS_FLAGS | IBV_QP_PKEY_INDEX},
    {IBV_QPS_RTR, IBV_QPS_RTS, rc_retries, rc_later},
    {IBV_QPS_RTS, IBV_QPS_RTS, 0, rc_later}};

constexpr int srd_init = IBV_QP_PKEY_INDEX | IBV_QP_PORT | IBV_QP_QKEY;
constexpr int srd_known = srd_init | IBV_QP_CUR_STATE | IBV_QP_EN_SQD_ASYNC_NOTIFY | IBV_QP_SQ_PSN | IBV_QP_RNR_RETRY;
constexpr Transition srd_transitions[] = {
    {IBV_QPS_RESET, IBV_QPS_INIT, srd_init, 0},
    {IBV_QPS_INIT, IBV_QPS_INIT, 0, srd_init},
    {IBV_QPS_INIT, IBV_QPS_RTR, 0, IBV_QP_PKEY_INDEX | IBV_QP_QKEY},
    {IBV_QPS_RTR, IBV_QPS_RTS, IBV_QP_SQ_PSN, IBV_QP_CUR_STATE | IBV_QP_QKEY | IBV_QP_RNR_RETRY},
    {IBV_QPS_RTS, IBV_QPS_RTS, 0, IBV_QP_CUR_STATE | IBV_QP_QKEY}};

// A request of ibv_modify_qp. The mask leaves out the state, which is always filled in.
struct Change {
  ibv_qp_attr wanted;
  int mask;
};

bool allowed(std::span<const Transition> transitions, ibv_qp_state from, const Change& change) {
  const ibv_qp_state to = change.wanted.qp_state;
  for (const Transition& step : transitions) {
    if (step.from == from && step.to == to) return (change.mask & ~step.optional) == step.required;
  }
  return !change.mask && (to == IBV_QPS_RESET || to == IBV_QPS_ERR);
}

int check_path(const QueuePair& qp, const ibv_qp_attr& wanted) {
  ibv_port_attr port;
  const ibv_ah_attr& to = wanted.ah_attr;
  const bool port_fits = to.port_num == qp.attributes.port_num && !query_port(qp.qp_base.context, to.port_num, &port);
  const bool mtu_fits = wanted.path_mtu >= IBV_MTU_256 && wanted.path_mtu <= IBV_MTU_4096;
  if (!port_fits || !mtu_fits || wanted.max_dest_rd_atomic > most_reads_in_flight) return EINVAL;
  if (!to.is_global) return port.link_layer == IBV_LINK_LAYER_ETHERNET ? EINVAL : 0;
  ibv_gid_entry source;
  if (const int error = read_gid(qp.qp_base.context, to.port_num, to.grh.sgid_index, &source)) return error;
  return source.gid_type == IBV_GID_TYPE_ROCE_V2 && port.state != IBV_PORT_ACTIVE ? ENETUNREACH : 0;
}

int check_rc_change(const QueuePair& qp, const Change& change) {
  const auto& [wanted, mask] = change;
  const std::string port =
      nic_of(qp.qp_base.context).port(mask & IBV_QP_PORT ? wanted.port_num : qp.attributes.port_num);
  const bool bad_port = mask & IBV_QP_PORT && !exists(port);
  const bool bad_partition = mask & IBV_QP_PKEY_INDEX && !exists(port + "/pkeys/" + std::to_string(wanted.pkey_index));
  if (!allowed(rc_transitions, qp.qp_base.state, change) || bad_port || bad_partition) return EINVAL;
  return mask & IBV_QP_AV ? check_path(qp, wanted) : 0;
}

// A controlled Q_Key is refused even to root here, so that a test as root notices it.
int check_srd_change(const QueuePair& qp, const Change& change) {
  constexpr uint32_t controlled_key = 0x80000000;
  const auto& [wanted, mask] = change;
  if (mask & IBV_QP_QKEY && wanted.qkey & controlled_key) return EPERM;
  if (mask & ~srd_known || (mask & IBV_QP_PKEY_INDEX && wanted.pkey_index != 0)) return EOPNOTSUPP;
  const bool bad_port = mask & IBV_QP_PORT && wanted.port_num != 1;
  return bad_port || !allowed(srd_transitions, qp.qp_base.state, change) ? EINVAL : 0;
}

void reset(QueuePair& qp) {
  std::erase_if(static_cast<CompletionQueue*>(qp.qp_base.send_cq)->entries,
                [&](const Completion& entry) { return entry.wc.qp_num == qp.qp_base.qp_num; });
  qp.receives.clear();
  qp.outstanding = 0;
  qp.unsignaled = 0;
  qp.path_checked = false;
  qp.stalled = false;
}

PortAddress own_address(const QueuePair& qp) {
  ibv_port_attr port = {};
  ibv_gid_entry entry = {};
  query_port(qp.qp_base.context, qp.attributes.port_num, &port);
  read_gid(qp.qp_base.context, qp.attributes.port_num, qp.attributes.ah_attr.grh.sgid_index, &entry);
  return {.lid = port.lid, .gid = entry.gid, .mtu = port.active_mtu, .active = port.state == IBV_PORT_ACTIVE};
}

void apply(QueuePair& qp, const Change& change) {
  constexpr uint32_t sequence_bits = 0xffffff;
  const auto& [wanted, mask] = change;
  ibv_qp_attr& now = qp.attributes;
  if (mask & IBV_QP_PORT) {
    now.port_num = wanted.port_num;
    qp.gigabits = 0.95 * std::max<uint64_t>(1, read_number(nic_of(qp.qp_base.context).port(now.port_num) + "/rate"));
  }
  if (mask & IBV_QP_AV) {
    now.ah_attr = wanted.ah_attr;
    now.path_mtu = wanted.path_mtu;
    now.dest_qp_num = wanted.dest_qp_num;
    now.rq_psn = wanted.rq_psn & sequence_bits;
    now.max_dest_rd_atomic = wanted.max_dest_rd_atomic;
  }
  if (mask & IBV_QP_PKEY_INDEX) now.pkey_index = wanted.pkey_index;
  if (mask & IBV_QP_ACCESS_FLAGS) now.qp_access_flags = wanted.qp_access_flags;
  if (mask & IBV_QP_SQ_PSN) now.sq_psn = wanted.sq_psn & sequence_bits;
  if (mask & IBV_QP_QKEY) now.qkey = wanted.qkey;
  if (mask & IBV_QP_TIMEOUT) now.timeout = wanted.timeout;
  if (mask & IBV_QP_RETRY_CNT) now.retry_cnt = wanted.retry_cnt;
  if (wanted.qp_state == IBV_QPS_RTR) qp.address = own_address(qp);
  if (wanted.qp_state == IBV_QPS_RESET) reset(qp);
  qp.qp_base.state = wanted.qp_state;
}

}  // namespace

QueuePair* standin::add_queue_pair(ibv_pd* pd, const ibv_qp_init_attr& wanted) {
  const ibv_qp_cap& cap = wanted.cap;
  const bool too_large = std::max(cap.max_send_wr, cap.max_recv_wr) > longest_work_queue ||
                         std::max(cap.max_send_sge, cap.max_recv_sge) > most_scatter_entries ||
                         cap.max_inline_data > 828;
  if (!wanted.send_cq || !wanted.recv_cq || too_large) return fail(EINVAL);
  if (const int error = pin(queue_bytes(cap))) return fail(error);
  const uint32_t number = new_queue_pair_number();
  QueuePair& qp = queue_pairs[number];
  qp.qp_base = {.context = pd->context,
                .qp_context = wanted.qp_context,
                .pd = pd,
                .send_cq = wanted.send_cq,
                .recv_cq = wanted.recv_cq,
                .handle = number,
                .qp_num = number,
                .state = IBV_QPS_RESET,
                .qp_type = wanted.qp_type};
  qp.created = wanted;
  count_user(qp.qp_base, 1);
  return &qp;
}

QueuePair* standin::find_queue_pair(uint32_t number) {
  const auto found = queue_pairs.find(number);
  return found == queue_pairs.end() ? nullptr : &found->second;
}

ibv_cq* ibv_create_cq(ibv_context* context, int size, void* user, ibv_comp_channel* channel, int vector) {
  if (const int error = inject(__func__, on_nic(context))) return fail(error);
  const Lock lock;
  if (size < 1 || size > longest_completion_queue || vector) return fail(EINVAL);
  if (const int error = pin(queue_bytes(size))) return fail(error);
  return new CompletionQueue{{.context = context, .channel = channel, .cq_context = user, .cqe = size}};
}

int ibv_destroy_cq(ibv_cq* handle) {
  if (const int error = inject(__func__, on_nic(handle->context))) return error;
  const Lock lock;
  auto* cq = static_cast<CompletionQueue*>(handle);
  if (cq->users) return EBUSY;
  unpin(queue_bytes(cq->cqe));
  delete cq;
  return 0;
}

ibv_qp* ibv_create_qp(ibv_pd* pd, ibv_qp_init_attr* wanted) {
  if (const int error = inject(__func__, on_nic(pd->context))) return fail(error);
  if (wanted->qp_type != IBV_QPT_RC || nic_of(pd->context).provider == "efa") return fail(EOPNOTSUPP);
  const Lock lock;
  QueuePair* qp = add_queue_pair(pd, *wanted);
  return qp ? &qp->qp_base : nullptr;
}

ibv_qp_ex* ibv_qp_to_qp_ex(ibv_qp* handle) {
  if (const int error = inject(__func__, on_nic(handle->context))) return fail(error);
  return pair_of(handle).extended ? &pair_of(handle) : nullptr;
}

int ibv_modify_qp(ibv_qp* handle, ibv_qp_attr* wanted, int mask) {
  Change change{.wanted = *wanted, .mask = mask & ~IBV_QP_STATE};
  if (!(mask & IBV_QP_STATE)) change.wanted.qp_state = handle->state;
  int error = change.wanted.qp_state == IBV_QPS_RTR ? inject(__func__, on_nic(handle->context)) : 0;
  const Lock lock;
  QueuePair& qp = pair_of(handle);
  if (!error) error = qp.is_srd() ? check_srd_change(qp, change) : check_rc_change(qp, change);
  if (!error) apply(qp, change);
  errno = error;
  return error;
}

int ibv_query_qp(ibv_qp* handle, ibv_qp_attr* out, int /*mask*/, ibv_qp_init_attr* created) {
  const Lock lock;
  *out = pair_of(handle).attributes;
  out->qp_state = handle->state;
  *created = pair_of(handle).created;
  return 0;
}

int ibv_destroy_qp(ibv_qp* handle) {
  if (const int error = inject(__func__, on_nic(handle->context))) return error;
  const Lock lock;
  unpin(queue_bytes(pair_of(handle).created.cap));
  count_user(*handle, -1);
  const uint32_t number = handle->qp_num;
  queue_pairs.erase(number);
  return 0;
}

// Only an EFA has a use for address handles here.
ibv_ah* ibv_create_ah(ibv_pd* pd, ibv_ah_attr* wanted) {
  if (const int error = inject(__func__, on_nic(pd->context))) return fail(error);
  ibv_gid_entry source;
  const bool addressed = wanted->is_global && !read_gid(pd->context, wanted->port_num, wanted->grh.sgid_index, &source);
  if (!addressed) return fail(EINVAL);
  const Lock lock;
  ++static_cast<Domain*>(pd)->users;
  return new AddressHandle{{.context = pd->context, .pd = pd}, wanted->grh.dgid};
}

int ibv_destroy_ah(ibv_ah* handle) {
  if (const int error = inject(__func__, on_nic(handle->context))) return error;
  const Lock lock;
  --static_cast<Domain*>(handle->pd)->users;
  delete static_cast<AddressHandle*>(handle);
  return 0;
}
