#include "checks/libraries/nccl/log_facts.hpp"

#include "checks/logs/line_parts.hpp"

namespace gdr::rules {
namespace {

using NicTable = decltype(LoggedProcess::rdma_nics);

// Null once the table is full.
LoggedNic* nic_numbered(NicTable& nics, std::optional<int> number) {
  if (!number || *number < 0 || *number >= static_cast<int>(most_rows)) return nullptr;
  return &nics[std::to_string(*number)];
}

// "[0]mlx5_0:1/IB [1]mlx5_1:1/IB [RO]; OOB ...". From 2.20 to 2.23, NICs that were merged are
// "[0]={[0] mlx5_0:1/RoCE, [1] mlx5_1:1/RoCE}".
void read_nic_list(std::string_view list, NicTable& nics) {
  for (list = text_after(cut(list, ';').first, "["); !list.empty(); list = text_after(list, "[")) {
    LoggedNic* nic = nic_numbered(nics, first_number(list));
    list = text_after(list, "]");
    Strings names{std::string(name_before(trim(list), ": "))};
    if (list.starts_with("={")) {
      names.clear();
      for (const std::string& part : split(cut(list, '}').first, ","))
        names.emplace_back(name_before(text_after(part, "] "), ":"));
      list = text_after(list, "}");
    }
    if (nic && nic->name.empty()) nic->name = join(names, "+").substr(0, longest_name);
  }
}

// In "3[3] -> 11[3] [send] " the sender comes first. Before 2.5 there are only ranks.
std::string_view own_gpu_in(std::string_view before, bool is_send) {
  const std::size_t arrow = before.rfind(" -> ");
  if (arrow == before.npos) return "";
  const std::string_view end = is_send ? before.substr(before.rfind(' ', arrow - 1) + 1) : before.substr(arrow + 4);
  return name_before(text_after(cut(end, ' ').first, "["), "]");
}

}  // namespace

// "Channel 00/0 : 3[3] -> 11[3] [send] " and "via NET/IB/2(1)/GDRDMA(PCI)/Shared". RCCL adds words at the end.
void nccl_channel(const FactLine& line, LoggedProcess& process) {
  const auto [network, after_network] = cut(cut(line.text, '/').second, '/');
  const std::string_view word = cut(after_network, ' ').first;
  const auto [device, marks] = cut(word, '/');
  const bool has_gdr = marks.starts_with("GDRDMA");
  const bool is_cut_off = !has_gdr && word.size() > device.size() && std::string_view("GDRDMA").starts_with(marks);
  const std::optional<int> number = first_number(device);
  if (!number || is_cut_off) return;

  const DataPath without_gdr =
      network.ends_with("Socket") || process.has_only_tcp ? DataPath::tcp : DataPath::host_memory;
  const LoggedConnection connection{.path = has_gdr ? DataPath::gdr : without_gdr,
                                    .is_send = line.before.ends_with("[send] "),
                                    .is_relayed = device.ends_with(')'),
                                    .is_collective = line.text.starts_with("via COLLNET"),
                                    .nic = std::to_string(*number)};
  LoggedGpu& gpu = process.gpus[line.gpu];
  if (gpu.name_in_connections.empty()) gpu.name_in_connections = own_gpu_in(line.before, connection.is_send);
  if (gpu.connections.size() < most_rows) gpu.connections.insert(connection);
}

// "Using network IB"
void nccl_network(const FactLine& line, LoggedProcess& process) {
  process.network = trim(text_after(line.text, "Using network ").substr(0, longest_name));
}

void nccl_rdma_nics(const FactLine& line, LoggedProcess& process) { read_nic_list(line.text, process.rdma_nics); }
void nccl_tcp_nics(const FactLine& line, LoggedProcess& process) { read_nic_list(line.text, process.tcp_nics); }

// "Made virtual device [8] name=mlx5_0+mlx5_1 speed=400000 ndevs=2", in Mb/s.
void nccl_virtual_nic(const FactLine& line, LoggedProcess& process) {
  LoggedNic* nic = nic_numbered(process.rdma_nics, first_number(text_after(line.text, "[")));
  if (!nic) return;
  nic->name = name_before(text_after(line.text, "name="), " ");
  const int megabits = first_number(text_after(line.text, "speed=")).value_or(0);
  const int ports = first_number(text_after(line.text, "ndevs=")).value_or(0);
  if (megabits > 0 && ports > 0) nic->gigabits = megabits / 1000 / ports;
}

// "NET/IB : GPU Direct RDMA Enabled for HCA 0 'mlx5_0'"
void nccl_nic_ability(const FactLine& line, LoggedProcess& process) {
  const bool is_tcp = line.text.starts_with("NET/Socket") || line.before.ends_with("Socket : ");
  const std::string_view device = text_after(line.text, " for HCA ");
  LoggedNic* nic = nic_numbered(is_tcp ? process.tcp_nics : process.rdma_nics, first_number(device));
  if (!nic) return;
  nic->name = name_before(text_after(device, "'"), "'");
  nic->has_gdr = contains(line.text, "RDMA Enabled");
}

// "nranks 16 cudaDev 1 nvmlDev 1 busId 3c000 commId 0x1 - Init COMPLETE". Versions leave out nvmlDev or busId.
void nccl_rank(const FactLine& line, LoggedProcess& process) {
  const std::optional<int> device = first_number(text_after(line.text, "cudaDev "));
  if (!device || (process.gpus.size() >= most_rows && !process.gpus.contains(*device))) return;
  LoggedGpu& gpu = process.gpus[*device];
  if (!gpu.index) gpu.index = first_number(text_after(line.text, "nvmlDev "));
  if (gpu.pci.empty()) gpu.pci = pci_from_bus_id(name_before(text_after(line.text, "busId "), " "));
  process.most_ranks = std::max<std::int64_t>(process.most_ranks, first_number(cut(line.text, ' ').second).value_or(0));
}

// "nRanks 16 nNodes 2 localRanks 8". Hosts that share an NVLink domain count as one node.
void nccl_nodes(const FactLine& line, LoggedProcess& process) {
  const std::int64_t ranks = first_number(cut(line.text, ' ').second).value_or(0);
  const int nodes = first_number(text_after(line.text, "nNodes ")).value_or(0);
  process.most_ranks = std::max(process.most_ranks, ranks);
  if (nodes == 1) process.most_ranks_on_one_node = std::max(process.most_ranks_on_one_node, ranks);
  if (nodes > 1) process.has_other_nodes = true;
}

// "NCCL version 2.27.7+cuda13.0" and "RCCL version : 2.22.3-HEAD:271856d"
void nccl_release(const FactLine& line, LoggedProcess& process) {
  const std::string_view rest = line.text.substr(std::min(line.text.find_first_of("0123456789"), line.text.size()));
  const std::string_view version = rest.substr(0, std::min(rest.find_first_not_of("0123456789."), longest_name));
  if (process.libraries.size() < most_rows)
    process.libraries.insert(say("{} {}", upper(cut(line.text, ' ').first), version));
}

}  // namespace gdr::rules
