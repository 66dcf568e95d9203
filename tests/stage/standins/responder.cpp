// libibverbs.so.1: the far end of a transfer.
#include "wire.h"

using namespace standin;

namespace {

bool takes_receive(const Packet& packet) {
  return is_send(packet.opcode) || packet.opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

bool same_gid(const ibv_gid& one, const ibv_gid& other) { return memcmp(&one, &other, sizeof one) == 0; }

bool has_gid(const QueuePair& qp, const ibv_gid& gid) {
  ibv_gid_entry entry;
  for (int index = 0; read_gid(qp.qp_base.context, qp.attributes.port_num, index, &entry) != EINVAL; ++index) {
    if (same_gid(entry.gid, gid)) return true;
  }
  return false;
}

// Whether the packet arrives at this queue pair's port, and the answer at the sender's.
bool path_works(const QueuePair& qp, const Packet& packet) {
  ibv_port_attr port = {};
  query_port(qp.qp_base.context, qp.attributes.port_num, &port);
  if (port.state != IBV_PORT_ACTIVE || !packet.source.active) return false;
  if (qp.is_srd()) return has_gid(qp, packet.destination.gid);
  if (packet.destination.mtu > port.active_mtu || qp.attributes.path_mtu > packet.source.mtu) return false;
  const ibv_ah_attr& back = qp.attributes.ah_attr;
  return port.link_layer == IBV_LINK_LAYER_INFINIBAND
             ? packet.destination.lid == port.lid && back.dlid == packet.source.lid
             : has_gid(qp, packet.destination.gid) && same_gid(back.grh.dgid, packet.source.gid);
}

bool answers(QueuePair& qp, const Packet& packet) {
  if (qp.qp_base.state != IBV_QPS_RTR && qp.qp_base.state != IBV_QPS_RTS) return false;
  const bool connected =
      qp.attributes.dest_qp_num == packet.source_number && qp.attributes.rq_psn == packet.sequence_or_key;
  if (qp.is_srd() ? qp.attributes.qkey != packet.sequence_or_key : !connected) return false;
  // Reading the port's files for each packet would spoil the timings.
  if (!qp.path_checked || !packet.repeat) qp.path_checked = path_works(qp, packet);
  return qp.path_checked;
}

bool permits(const QueuePair& qp, const Packet& packet) {
  const unsigned rights = qp.attributes.qp_access_flags;
  if (is_send(packet.opcode)) return qp.receives.front().size() >= packet.size;
  if (qp.is_srd()) return true;
  return is_read(packet.opcode) ? rights & IBV_ACCESS_REMOTE_READ && qp.attributes.max_dest_rd_atomic > 0
                                : rights & IBV_ACCESS_REMOTE_WRITE;
}

Result admit(QueuePair* qp, const Packet& packet) {
  if (!qp || !answers(*qp, packet)) return Result::no_peer;
  if (takes_receive(packet) && qp->receives.empty()) return Result::no_receive;
  return permits(*qp, packet) ? Result::done : Result::not_allowed;
}

std::optional<Buffer> remote_buffer(const QueuePair& qp, const Packet& packet) {
  if (is_send(packet.opcode)) {
    return Buffer::find(qp.receives.front().local, find_local_region, qp, IBV_ACCESS_LOCAL_WRITE);
  }
  const ibv_sge named[] = {{packet.remote_address, packet.size, packet.remote_key}};
  const unsigned access = is_read(packet.opcode) ? IBV_ACCESS_REMOTE_READ : IBV_ACCESS_REMOTE_WRITE;
  return Buffer::find(named, find_remote_region, qp, access);
}

void complete_receive(QueuePair& qp, const Packet& packet) {
  const ibv_wc wc = {.wr_id = qp.receives.front().id,
                     .opcode = is_send(packet.opcode) ? IBV_WC_RECV : IBV_WC_RECV_RDMA_WITH_IMM,
                     .byte_len = packet.size,
                     .imm_data = packet.immediate,
                     .qp_num = qp.qp_base.qp_num,
                     .src_qp = packet.source_number,
                     .wc_flags = packet.opcode == IBV_WR_SEND ? 0 : unsigned{IBV_WC_WITH_IMM}};
  qp.receives.pop_front();
  static_cast<CompletionQueue*>(qp.qp_base.recv_cq)->entries.push_back({.wc = wc});
}

}  // namespace

void standin::respond(Packet& packet, std::string& payload) {
  Result& result = packet.effects.result;
  QueuePair* qp = find_queue_pair(packet.destination_number);
  result = admit(qp, packet);
  if (result != Result::done) return;
  const auto buffer = remote_buffer(*qp, packet);
  if (!buffer) {
    result = Result::bad_remote_key;
  } else if (is_read(packet.opcode)) {
    buffer->read(packet, payload, Result::remote_unreachable);
  } else {
    buffer->write(packet, payload, Result::remote_unreachable);
  }
  if (result == Result::done && takes_receive(packet)) complete_receive(*qp, packet);
}
