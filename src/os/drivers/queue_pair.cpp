#include "os/drivers/queue_pair.hpp"

#include <arpa/inet.h>

#include <thread>

namespace gdr {
namespace {

// It differs from one queue pair to the next, so that a late packet for an earlier one is not taken.
std::uint32_t fresh_sequence_number() {
  constexpr std::uint32_t mask = 0xffffff;
  return static_cast<std::uint32_t>(Clock::now().time_since_epoch().count()) & mask;
}

}  // namespace

QueuePair::QueuePair(const OpenPort& port, Path path)
    : port_(port), path_(std::move(path)), first_packet_(fresh_sequence_number()) {
  constexpr int first_vector = 0;
  ibv_cq* completions =
      port.verbs.create(GDR_VERB(ibv_create_cq), port.context, static_cast<int>(depth), nullptr, nullptr, first_vector);
  completions_ = port.verbs.own(completions, GDR_VERB(ibv_destroy_cq));
}

EndpointDescription QueuePair::describe() const {
  return {.lid = path_.lid,
          .gid = path_.gid,
          .mtu = path_.mtu,
          .queue_pair = queue_->qp_num,
          .first_packet = first_packet_};
}

void QueuePair::move_to(ibv_qp_state state, ibv_qp_attr attributes, int mask) {
  attributes.qp_state = state;
  port_.verbs.must(GDR_VERB(ibv_modify_qp), queue_.pointer, &attributes, mask | IBV_QP_STATE);
}

// A GID that cannot be read stays zero, which the kernel refuses or the fabric does not answer.
ibv_ah_attr QueuePair::address_of(const EndpointDescription& peer) const {
  ibv_ah_attr address{.dlid = static_cast<std::uint16_t>(peer.lid),
                      .sl = static_cast<std::uint8_t>(path_.service_level),
                      .port_num = port_.number};
  if (!path_.gid_index) return address;
  address.is_global = 1;
  address.grh = {.sgid_index = static_cast<std::uint8_t>(*path_.gid_index),
                 .hop_limit = 255,
                 .traffic_class = static_cast<std::uint8_t>(path_.traffic_class)};
  inet_pton(AF_INET6, peer.gid.c_str(), address.grh.dgid.raw);
  return address;
}

std::optional<Completion> QueuePair::await(Seconds patience) {
  ibv_wc last{};
  unsigned seen = 0;
  const auto done = [&] { return seen == completions_due_ || last.status != IBV_WC_SUCCESS; };
  DriverLibrary::require(port_.verbs.guarded("ibv_poll_cq", [&] {
    const auto start = Clock::now();
    while (!done()) {
      // The clock is read before the poll, so that a worker that was not scheduled still polls once more.
      const Seconds waited = Clock::now() - start;
      const int polled = ibv_poll_cq(completions_.pointer, 1, &last);
      if (polled < 0) return -polled;
      seen += static_cast<unsigned>(polled);
      if (polled == 0 && waited >= patience) break;
      if (polled == 0 && waited > path_.busy_wait) std::this_thread::sleep_for(std::chrono::microseconds(500));
    }
    return 0;
  }));
  if (!done()) return std::nullopt;
  const int vendor_error = last.status == IBV_WC_SUCCESS ? 0 : static_cast<int>(last.vendor_err);
  return Completion{.status = last.status, .vendor_error = vendor_error};
}

}  // namespace gdr
