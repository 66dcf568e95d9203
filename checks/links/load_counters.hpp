#pragma once

#include <array>

#include "base/algorithms.hpp"
#include "base/text.hpp"

// The counters of a port that are read before and after a timed test.
namespace gdr::fabric {

// In a port's folders `counters` and `hw_counters`. These rise only where packets are damaged or lost.
inline constexpr auto loss_counters = std::to_array<std::string_view>({
    "link_downed", "link_error_recovery", "symbol_error", "port_rcv_errors", "local_link_integrity_errors",
    "excessive_buffer_overrun_errors", "port_xmit_discards", "out_of_sequence", "packet_seq_err",
    "local_ack_timeout_err", "implied_nak_seq_err", "rx_drops", "retrans_timeout_events",  // EFA
    "out_of_seq_request", "rcvd_seq_err",                                                  // soft RoCE
});
// These rise where a healthy network slows its senders down.
inline constexpr auto congestion_counters = std::to_array<std::string_view>(
    {"port_xmit_wait", "np_cnp_sent", "np_ecn_marked_roce_packets", "rp_cnp_handled", "roce_adp_retrans"});

// Of an Ethernet interface's statistics, whose names are the driver's: rx_prio3_pause, rx_discards_phy.
inline bool is_watched_statistic(std::string_view name) { return contains(name, "pause") || contains(name, "discard"); }
inline bool counts_losses(std::string_view name) { return has(loss_counters, name) || contains(name, "discard"); }

}  // namespace gdr::fabric
