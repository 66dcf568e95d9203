#include "commands/fabric/protocol/schedule.hpp"

#include <numeric>

namespace gdr::fabric {
namespace {

constexpr std::size_t spares_wanted = 2;

Rank ahead(Rank rank, std::size_t places, std::size_t host_count) {
  return static_cast<Rank>((rank + places) % host_count);
}

// How far ahead in the list a host's partners are.
std::vector<std::size_t> partner_distances(std::size_t host_count) {
  std::vector<std::size_t> distances;
  if (host_count >= 2) distances.push_back(1);
  if (host_count >= 4) distances.push_back(host_count / 2);
  return distances;
}

// Two hosts that are exactly half the list apart would call each other, so only the earlier one does.
bool calls_at_distance(Rank caller, std::size_t distance, std::size_t host_count) {
  return 2 * distance != host_count || caller < distance;
}

template <class Test>
std::optional<std::size_t> index_of_rail(const HostRecord& host, Test test) {
  const auto found = std::ranges::find_if(host.rails, test);
  if (found == host.rails.end()) return std::nullopt;
  return static_cast<std::size_t>(found - host.rails.begin());
}

}  // namespace

Ranks partners_called_by(Rank rank, std::size_t host_count) {
  Ranks partners;
  for (const std::size_t distance : partner_distances(host_count)) {
    if (calls_at_distance(rank, distance, host_count)) partners.push_back(ahead(rank, distance, host_count));
  }
  return partners;
}

Ranks partners_calling(Rank rank, std::size_t host_count) {
  Ranks partners;
  for (const std::size_t distance : partner_distances(host_count)) {
    const Rank caller = ahead(rank, host_count - distance, host_count);
    if (calls_at_distance(caller, distance, host_count)) partners.push_back(caller);
  }
  return partners;
}

Ranks partners_of(Rank rank, std::size_t host_count) {
  Ranks partners = partners_called_by(rank, host_count);
  append(partners, partners_calling(rank, host_count));
  return partners;
}

Ranks spare_partners(Rank rank, std::size_t host_count) {
  const Ranks partners = partners_of(rank, host_count);
  Ranks spares;
  for (std::size_t places = 1; places < host_count && spares.size() < spares_wanted; ++places) {
    const Rank candidate = ahead(rank, places, host_count);
    if (!has(partners, candidate)) spares.push_back(candidate);
  }
  return spares;
}

std::deque<Rank> search_order(Rank rank, std::size_t host_count) {
  std::size_t stride = host_count * 5 / 8;
  while (std::gcd(stride, host_count) != 1) ++stride;
  std::deque<Rank> order;
  for (std::size_t steps = 1; steps < host_count; ++steps) {
    const Rank other = ahead(rank, steps * stride, host_count);
    if (other == 0) order.push_front(other);
    if (other != 0) order.push_back(other);
  }
  return order;
}

// Names differ from host to host where drivers found the cards in another order, so the position decides. A host that
// has lost a card has its later rails at other positions; then the slot decides, or failing that the name.
std::optional<std::size_t> same_rail(const HostRecord& host, const RailRecord& rail, const HostRecord& other) {
  if (host.rails_on_host == other.rails_on_host)
    return index_of_rail(other, [&](const RailRecord& theirs) { return theirs.position == rail.position; });
  const auto in_slot_of = [&](const RailRecord& ours) {
    return index_of_rail(other, [&](const RailRecord& theirs) { return !ours.pci.empty() && theirs.pci == ours.pci; });
  };
  const bool same_layout =
      std::ranges::any_of(host.rails, [&](const RailRecord& ours) { return in_slot_of(ours).has_value(); });
  if (same_layout) return in_slot_of(rail);
  return index_of_rail(other, [&](const RailRecord& theirs) { return theirs.nic == rail.nic; });
}

}  // namespace gdr::fabric
