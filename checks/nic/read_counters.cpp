// What is slow to read and plays no part in planning: error counters, and the subnet manager. On mlx5 each of these
// files is a firmware command. They are all asked at once, so no question here may depend on another's answer.
#include <set>
#include <span>

#include "checks/nic/counters.hpp"
#include "gdr/reader.hpp"

namespace gdr {
namespace {

// A port's file holds one number, or "N/A". An AER file lists each kind of error, and ends with their total.
std::optional<std::int64_t> parse_count(const std::string& text) {
  const Strings parts = words(text);
  const bool ends_with_total = parts.size() > 1 && parts[parts.size() - 2].starts_with("TOTAL_");
  if (parts.size() != 1 && !ends_with_total) return std::nullopt;
  const auto count = parse_integer(parts.back());
  return count >= 0 ? count : std::nullopt;
}

Counters read_counter_files(const Reader& reader, const std::string& folder, std::span<const CounterLimit> limits) {
  Counters counters;
  for (const CounterLimit& limit : limits) {
    const std::string path = say("{}/{}", folder, limit.file);
    const auto before = reader.text(path, Kind::counter).then(parse_count);
    const auto after = reader.text(path, Kind::counter_after).then(parse_count).optional();
    if (before.known()) counters.emplace(limit.file, Counter{.source = path, .before = *before, .after = after});
  }
  return counters;
}

std::optional<int> parse_16_bits(const std::string& text) {
  const auto value = parse_integer(text, 16).value_or(-1);
  return value >= 0 && value <= 0xffff ? std::optional(static_cast<int>(value)) : std::nullopt;
}

// A table has 128 entries, and those in use come first. Where the first will do for jobs, the next few are only of
// interest to one that names an index. Otherwise the whole head of the table must be known, so it is read in turn.
std::vector<int> read_partition_keys(const Reader& reader, const std::string& folder) {
  constexpr int usual_head = 4;
  constexpr int table_size = 128;
  const auto key_at = [&](int index, Kind kind) {
    return reader.text(say("{}/pkeys/{}", folder, index), kind).then(parse_16_bits);
  };
  const auto is_empty = [](int key) { return (key & 0x7fff) == 0; };
  const Observed<int> first = key_at(0, Kind::file);
  if (!first.known()) return {};
  std::vector<int> keys{*first};
  if (is_full_member(*first)) {
    for (int index = 1; index < usual_head; ++index) keys.push_back(key_at(index, Kind::counter).value_or(0));
  } else {
    for (int index = 1; index < table_size && (index < usual_head || !is_empty(keys.back())); ++index) {
      const Observed<int> key = key_at(index, Kind::file);
      if (!key.known() && !key.absent()) return {};
      keys.push_back(key.value_or(0));
    }
  }
  while (keys.size() > 1 && is_empty(keys.back())) keys.pop_back();
  return keys;
}

// A port that has lost its link keeps its counts.
bool has_carried_traffic(const Reader& reader, const std::string& folder, const Nic& nic, const Port& port) {
  const auto above_zero = [&](const std::string& path) {
    const std::string count = reader.text(path, Kind::counter).value_or("");
    return !count.empty() && count[0] >= '1' && count[0] <= '9';
  };
  Strings paths{folder + "/counters/port_xmit_data", folder + "/counters/port_rcv_data",
                folder + "/counters/link_downed"};
  // On Ethernet, those count RDMA alone.
  if (port.ethernet() && nic.interfaces.size() == 1) {
    paths.push_back(say("/sys/class/net/{}/statistics/rx_packets", nic.interfaces[0]));
  }
  return std::ranges::count_if(paths, above_zero) > 0;
}

void read_port_health(const Reader& reader, const Nic& nic, Port& port) {
  const std::string folder = say("{}/ports/{}", nic_folder(nic.name), port.number);
  port.counters = read_counter_files(reader, folder + "/counters", port_counter_limits);
  if (port.down()) port.carried_traffic = has_carried_traffic(reader, folder, nic, port);
  if (!port.infiniband() || !port.active()) return;
  port.subnet_manager = reader.text(folder + "/sm_lid", Kind::counter).then(parse_16_bits).optional();
  port.partition_keys = read_partition_keys(reader, folder);
}

}  // namespace

void read_counters(const Reader& reader, Node& node) {
  // A card may have hundreds of virtual functions, and they share its port, so one that can be opened is read.
  std::set<std::string_view> uplinks_read;
  std::set<std::string_view> virtual_functions;
  for (Nic& nic : node.nics) {
    if (nic.is_virtual() && nic.pci != nic.physical_function) virtual_functions.insert(nic.pci);
    if (nic.is_virtual() && (nic.node.closed() || uplinks_read.contains(nic.uplink()))) continue;
    if (!nic.node.closed()) uplinks_read.insert(nic.uplink());
    for (Port& port : nic.ports) read_port_health(reader, nic, port);
  }
  for (auto& [address, function] : node.pci) {
    if (virtual_functions.contains(address)) continue;
    function.errors = read_counter_files(reader, pci_folder(address), pcie_counter_limits);
  }
}

}  // namespace gdr
