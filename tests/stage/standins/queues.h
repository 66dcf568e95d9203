// Queue pairs and their work.
#pragma once

#include <chrono>
#include <deque>

#include "verbs.h"

namespace standin {

using Clock = std::chrono::steady_clock;

constexpr uint32_t longest_work_queue = 32768;
constexpr int longest_completion_queue = 4194303;
constexpr uint32_t most_scatter_entries = 30;
constexpr int most_reads_in_flight = 16;
constexpr uint32_t efa_longest_send = 8928;

struct Completion {
  ibv_wc wc = {};
  Clock::time_point due;
  unsigned frees = 0;  // entries of the send queue
};

struct CompletionQueue : ibv_cq {
  std::deque<Completion> entries;
  int users = 0;
};

struct PortAddress {
  uint16_t lid = 0;
  ibv_gid gid = {};
  ibv_mtu mtu = IBV_MTU_256;
  bool active = false;
};

struct AddressHandle : ibv_ah {
  ibv_gid destination;
};

struct Request {
  uint64_t id = 0;
  ibv_wr_opcode opcode = IBV_WR_SEND;
  unsigned flags = 0;
  std::vector<ibv_sge> local;
  uint64_t remote_address = 0;
  uint32_t remote_key = 0;
  uint32_t immediate = 0;
  // An SRD request names its destination itself.
  ibv_gid destination = {};
  uint32_t destination_number = 0;
  uint32_t destination_key = 0;

  uint32_t size() const {
    uint32_t total = 0;
    for (const ibv_sge& part : local) total += part.length;
    return total;
  }
};

// The extended handle starts with the plain one, so either points to the whole.
struct QueuePair : ibv_qp_ex {
  ibv_qp_init_attr created = {};
  ibv_qp_attr attributes = {};
  PortAddress address;  // its own, from the step to RTR
  bool extended = false;
  bool path_checked = false;
  bool stalled = false;
  unsigned outstanding = 0;
  unsigned unsignaled = 0;
  double gigabits = 1;
  std::tuple<uint64_t, uint64_t, uint32_t> last_copy;  // local address, remote address, size
  std::deque<Request> receives;
  std::vector<Request> batch;  // between ibv_wr_start and ibv_wr_complete

  bool is_srd() const { return qp_base.qp_type == IBV_QPT_DRIVER; }
};
inline QueuePair& pair_of(ibv_qp* handle) { return *static_cast<QueuePair*>(reinterpret_cast<ibv_qp_ex*>(handle)); }

// Hold the Lock for these four.
QueuePair* add_queue_pair(ibv_pd* pd, const ibv_qp_init_attr& wanted);  // null, with errno, on failure
QueuePair* find_queue_pair(uint32_t number);
int check_request(const QueuePair& qp, const Request& request, size_t queued_before);  // 0 or an errno
void carry_out(QueuePair& qp, const Request& request);

// The circumstances of a request: those of its GPU memory if it has any.
Where place_of(const QueuePair& qp, const Request& request);

int post_send(ibv_qp* handle, ibv_send_wr* first, ibv_send_wr** bad);
int post_receive(ibv_qp* handle, ibv_recv_wr* first, ibv_recv_wr** bad);
int poll_cq(ibv_cq* cq, int room, ibv_wc* out);

}  // namespace standin
