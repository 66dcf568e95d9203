#include "os/drivers/adapter.hpp"

namespace gdr {
namespace {

constexpr int most_entries_tried = 8;

// Two limited members of a partition cannot talk, not even when they are the same port.
int partition_with_full_membership(Adapter& adapter, const PortState& state) {
  for (int index = 0; index < std::min(state.partition_count, most_entries_tried); ++index) {
    const std::optional<int> key = adapter.partition_key(index);
    if (!key) break;
    if (is_full_member(*key)) return index;
  }
  return 0;
}

// Where the files did not show a RoCE port's table, all of it is searched, since it may have gaps. Its later entries
// are the likelier to hold an address.
std::vector<int> gid_indices(const Port* port, const PortState& state) {
  if (!state.ethernet) return {0};
  if (port && port->gids.known()) return collect(*port->gids, [](const Gid& gid) { return gid.index; });
  constexpr int addressable_entries = 256;
  std::vector<int> all;
  for (int index = std::min(state.gid_count, addressable_entries) - 1; index >= 0; --index) all.push_back(index);
  return all;
}

}  // namespace

std::vector<Path> loopback_paths(Adapter& adapter, const Nic& nic) {
  const PortState state = adapter.port();
  if (!state.active) return {};
  Path path{.lid = state.lid, .mtu = state.mtu};
  if (!state.ethernet && nic.family != NicFamily::efa) {
    path.partition_index = partition_with_full_membership(adapter, state);
  }
  if (!state.needs_gid) return {path};

  std::vector<Path> paths;
  for (const int index : gid_indices(nic.best_port(), state)) {
    path.gid_index = index;
    path.gid = adapter.gid(index);
    if (!path.gid.empty()) paths.push_back(path);
    if (paths.size() == most_entries_tried) break;
  }
  return paths;
}

}  // namespace gdr
