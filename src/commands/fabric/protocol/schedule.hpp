#pragma once

#include <chrono>
#include <deque>

#include "checks/links/records.hpp"

// Who works with whom, and until when. Every host works it out for itself, so none depends on another to be told.
namespace gdr::fabric {

using Ranks = std::vector<Rank>;

// The first round joins each host to its two neighbours in the list, and to those half the list away, which are
// likely to be on another switch. These are the partners that `rank` calls; the others call it.
Ranks partners_called_by(Rank rank, std::size_t host_count);
Ranks partners_calling(Rank rank, std::size_t host_count);
// Both of these.
Ranks partners_of(Rank rank, std::size_t host_count);

// For the second round: the next two hosts in the list that were no partners in the first.
Ranks spare_partners(Rank rank, std::size_t host_count);

// In the binary tree that records go up. The first host has none.
inline Rank parent_of(Rank rank) { return static_cast<Rank>((rank - 1) / 2); }
// All other hosts: the first, and then the rest in long strides, so that a dead rack does not delay the search.
std::deque<Rank> search_order(Rank rank, std::size_t host_count);

// The index, among the rails of `other`, of the one that is the same rail as `rail` of `host`.
std::optional<std::size_t> same_rail(const HostRecord& host, const RailRecord& rail, const HostRecord& other);

using Seconds = std::chrono::duration<double>;

// Shares of --timeout. Points in time count from the start of the process.
struct Deadlines {
  explicit Deadlines(Seconds whole) : timeout(whole) {}

  Seconds timeout;
  Seconds own_check = timeout * 0.4;   // also how long one call into a driver may take
  Seconds join_by = timeout * 0.55;    // a host that has not answered by then is missing
  Seconds report_by = timeout * 0.88;  // the top stops collecting
  Seconds leave_by = timeout * 0.92;   // the others stop waiting for it
  Seconds last_try = timeout * 0.05;   // how long a host that is first called after `join_by` has to answer
  Seconds transfer = std::min(timeout * 0.1, Seconds(10));  // how long a completion may take
  Seconds silence = timeout * 0.25;                         // after which a host counts as lost
};

}  // namespace gdr::fabric
