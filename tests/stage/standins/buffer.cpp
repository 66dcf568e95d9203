// libibverbs.so.1: one end's access to its memory, with that end's transfer faults.
#include "wire.h"

namespace standin {

std::optional<Buffer> Buffer::find(std::span<const ibv_sge> list, Region* (*find_region)(uint32_t),
                                   const QueuePair& owner, unsigned access) {
  Buffer buffer;
  for (const ibv_sge& part : list) {
    if (!part.length) continue;
    const Region* region = find_region(part.lkey);
    if (!region || region->pd != owner.qp_base.pd || (region->access & access) != access) return std::nullopt;
    const uint64_t offset = part.addr - region->iova;
    if (offset > region->length || part.length > region->length - offset) return std::nullopt;
    buffer.pieces_.push_back({region, offset, part.length});
  }
  return buffer;
}

const Fault* Buffer::find_transfer_fault(const char* effect, const char* direction) const {
  for (const Piece& piece : pieces_) {
    Where where = piece.region->where;
    if (where.gpu) where.direction = direction;
    if (const Fault* found = find_fault("transfer", effect, where)) return found;
  }
  return nullptr;
}

void Buffer::add_faults(Effects& effects, const char* direction, Result if_unreachable) const {
  if (effects.result != Result::done) return;
  if (find_transfer_fault("unreachable", direction)) effects.result = if_unreachable;
  if (const Fault* status = find_transfer_fault("status", direction)) {
    effects.result = Result::injected_status;
    effects.status = *status;
  }
  if (find_transfer_fault("stall", direction)) effects.result = Result::never_completes;
  if (find_transfer_fault("lost", direction)) effects.lost = true;
  if (find_transfer_fault("corrupt", direction)) effects.corrupt = true;
  if (const Fault* cap = find_transfer_fault("cap", direction)) effects.cap_gigabits = cap->value;
  for (const Piece& piece : pieces_) {
    const bool relaxed = piece.region->access & IBV_ACCESS_RELAXED_ORDERING;
    if (relaxed && setting("relaxed-corrupts", piece.region->where, 0)) effects.corrupt = true;
    if (!relaxed) effects.cap_gigabits = setting("strict-cap", piece.region->where, effects.cap_gigabits);
  }
  if (const Fault* delay = find_transfer_fault("delay", direction)) effects.delay_ms = delay->value;
}

void Buffer::read(Packet& packet, std::string& payload, Result if_unreachable) const {
  add_faults(packet.effects, "from-gpu", if_unreachable);
  if (packet.effects.result != Result::done || packet.repeat) return;
  payload.resize(packet.size);
  std::span<char> rest = payload;
  for (const Piece& piece : pieces_) {
    if (!piece.region->window->read(piece.offset, rest.first(piece.size))) packet.effects.result = if_unreachable;
    rest = rest.subspan(piece.size);
  }
}

void Buffer::write(Packet& packet, std::string& payload, Result if_unreachable) const {
  add_faults(packet.effects, "to-gpu", if_unreachable);
  if (packet.effects.result != Result::done || packet.repeat || packet.effects.lost || packet.size == 0) return;
  if (packet.effects.corrupt) payload[payload.size() * 3 / 4] ^= 0x10;
  std::span<const char> rest = payload;
  for (const Piece& piece : pieces_) {
    const size_t size = std::min(piece.size, rest.size());
    if (size && !piece.region->window->write(piece.offset, rest.first(size))) packet.effects.result = if_unreachable;
    rest = rest.subspan(size);
  }
}

}  // namespace standin
