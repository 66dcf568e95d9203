// The two ends of a transfer, and the wire between them. Hold the Lock for all of this.
#pragma once

#include "queues.h"

namespace standin {

// The ways in which a request can end. Each kind of NIC has its own completion status for each.
enum class Result {
  done,
  never_completes,
  injected_status,
  flushed,
  too_long,
  bad_local_key,
  bad_remote_key,
  no_peer,
  no_receive,
  not_allowed,
  local_unreachable,
  remote_unreachable,
};

// What the injected faults of either end do to one request.
struct Effects {
  Result result = Result::done;
  Fault status;
  bool lost = false;
  bool corrupt = false;
  uint64_t cap_gigabits = 0;
  uint64_t delay_ms = 0;
};

// All of a request but its payload. The answer is the same packet, with the responder's effects added.
struct Packet {
  ibv_wr_opcode opcode = IBV_WR_SEND;
  uint32_t size = 0;
  uint64_t remote_address = 0;
  uint32_t remote_key = 0;
  uint32_t immediate = 0;
  uint32_t source_number = 0;
  uint32_t destination_number = 0;
  uint32_t sequence_or_key = 0;  // the first sequence number of a connection, or the Q_Key for SRD
  PortAddress source;
  PortAddress destination;
  bool repeat = false;  // the same bytes as in the last packet, so none need be copied
  Effects effects;
};

inline bool is_read(ibv_wr_opcode opcode) { return opcode == IBV_WR_RDMA_READ; }
inline bool is_send(ibv_wr_opcode opcode) { return opcode == IBV_WR_SEND || opcode == IBV_WR_SEND_WITH_IMM; }
inline bool is_write(ibv_wr_opcode opcode) {
  return opcode == IBV_WR_RDMA_WRITE || opcode == IBV_WR_RDMA_WRITE_WITH_IMM;
}

// The registered memory that one end of a request names.
class Buffer {
 public:
  Buffer() = default;
  // Nothing if a key, a range or a right is wrong.
  static std::optional<Buffer> find(std::span<const ibv_sge> list, Region* (*find_region)(uint32_t),
                                    const QueuePair& owner, unsigned access);

  // These apply the faults of this end, and do nothing once the request has failed.
  void read(Packet& packet, std::string& payload, Result if_unreachable) const;
  void write(Packet& packet, std::string& payload, Result if_unreachable) const;

 private:
  struct Piece {
    const Region* region;
    uint64_t offset;
    size_t size;
  };
  const Fault* find_transfer_fault(const char* effect, const char* direction) const;
  void add_faults(Effects& effects, const char* direction, Result if_unreachable) const;

  std::vector<Piece> pieces_;
};

// Acts as the queue pair that the packet names. The payload is what a write or send brings, or what a read takes.
void respond(Packet& packet, std::string& payload);
// Has the packet answered by the process that owns its destination. The Lock is released meanwhile.
void deliver(Packet& packet, std::string& payload);
// A number that no other queue pair has; with the fault network=1, none on this whole machine.
uint32_t new_queue_pair_number();

}  // namespace standin
