// Decides from a log's facts whether each GPU uses GDR.
#include "commands/job/log/log.hpp"

#include "base/numbers.hpp"

namespace gdr {
namespace {

template <class Test>
bool any_process(const HostInLog& host, Test test) {
  return std::ranges::any_of(host.processes, [&](const ProcessLog* process) { return test(process->facts); });
}

template <class Test>
bool any_link(const HostInLog& host, Test test) {
  return std::ranges::any_of(host.gpus, [&](const GpuInLog& gpu) { return std::ranges::any_of(gpu.links, test); });
}

// Newer libraries log how many nodes each group of ranks has. For older ones, all ranks must be on this host.
bool stays_on_host(const HostInLog& host, bool is_only_host) {
  std::int64_t ranks_here = 0;
  std::int64_t most_ranks = 0;
  std::int64_t most_on_one_node = 0;
  std::set<std::string> gpus;
  for (const ProcessLog* process : host.processes) {
    const LoggedProcess& facts = process->facts;
    if (facts.has_other_nodes || (facts.has_other_transport && !facts.reaches_hosts_by_nvlink)) return false;
    most_ranks = std::max(most_ranks, facts.most_ranks);
    most_on_one_node = std::max(most_on_one_node, facts.most_ranks_on_one_node);
    for (const auto& [number, gpu] : facts.gpus) {
      if (gpus.insert(say("{} {}", gpu.pci, gpu.index.value_or(number))).second) ++ranks_here;
    }
  }
  if (most_ranks == 0)
    return any_process(host, [](const LoggedProcess& facts) {
      return facts.has_table_for_this_host || facts.reaches_hosts_by_nvlink;
    });
  return most_on_one_node >= most_ranks || (is_only_host && most_on_one_node == 0 && ranks_here >= most_ranks);
}

// NCCL's channel lines name a GPU by its index or, before 2.18.3 and in RCCL, by its PCI address in hexadecimal.
JobGpu identify(const ProcessLog& process, int number, const LoggedGpu& gpu) {
  constexpr std::int64_t lowest_bus_id = 32;
  JobGpu row{.host = process.host, .index = gpu.index, .pci = gpu.pci};
  if (row.index || !row.pci.empty()) return row;
  const std::optional<std::int64_t> named = parse_integer(gpu.name_in_connections);
  if (named && *named >= 0 && *named < lowest_bus_id) {
    row.index = static_cast<int>(*named);
  } else if (!gpu.name_in_connections.empty()) {
    row.pci = pci_from_bus_id(gpu.name_in_connections);
  } else if (number != ProcessLog::any_gpu) {
    row.index = number;
  }
  return row;
}

// Where a process sees only its own GPU, that is GPU 0 to each of them. So a process's own number merges nothing.
GpuInLog& gpu_for(HostInLog& host, const ProcessLog& process, int number, const LoggedGpu& logged) {
  const JobGpu row = identify(process, number, logged);
  const bool is_named = logged.index || !logged.pci.empty() || !logged.name_in_connections.empty();
  const auto is_same = [&](const GpuInLog& other) {
    if (!row.pci.empty() && !other.row.pci.empty()) return row.pci == other.row.pci;
    return is_named && row.index && row.index == other.row.index;
  };
  const auto known = std::ranges::find_if(host.gpus, is_same);
  GpuInLog& gpu = known == host.gpus.end() ? host.gpus.emplace_back(GpuInLog{.row = row}) : *known;
  if (process.pid > 0 && (gpu.row.pids.empty() || gpu.row.pids.back() != process.pid))
    gpu.row.pids.push_back(process.pid);
  return gpu;
}

void add_link(GpuInLog& gpu, const ProcessLog& process, const LoggedConnection& connection) {
  const LoggedNic* nic = process.facts.nic_of(connection);
  GpuLink link{.connection = connection, .process = &process, .nic = connection.nic};
  if (parse_integer(link.nic)) link.nic = "NIC " + link.nic;
  if (connection.is_collective) link.nic.clear();
  if (nic && !nic->name.empty()) link.nic = nic->name;
  if (nic) link.gigabits = nic->gigabits;
  const auto is_same = [&](const GpuLink& other) { return other.connection == connection && other.nic == link.nic; };
  if (std::ranges::none_of(gpu.links, is_same)) gpu.links.push_back(link);
}

void gather_gpus(HostInLog& host) {
  const bool has_collectives = !any_process(host, std::mem_fn(&LoggedProcess::gave_up_collectives));
  for (const ProcessLog* process : host.processes) {
    const bool all_failed = process->failed_gpus.contains(ProcessLog::any_gpu);
    for (const auto& [number, logged] : process->facts.gpus) {
      GpuInLog& gpu = gpu_for(host, *process, number, logged);
      gpu.own_numbers.insert(number);
      if (all_failed || process->failed_gpus.contains(number)) gpu.failed = true;
      for (const LoggedConnection& connection : logged.connections) {
        if (has_collectives || !connection.is_collective) add_link(gpu, *process, connection);
      }
    }
  }
}

// A process that logged only its error may have used a GPU that another process has logged. The error then counts
// against each GPU that it may be about, and adds no further one.
void place_lone_failures(HostInLog& host) {
  for (const ProcessLog* process : host.processes) {
    for (const int number : process->failed_gpus) {
      const bool is_any = number == ProcessLog::any_gpu;
      if (is_any ? !process->facts.gpus.empty() : process->facts.gpus.contains(number)) continue;
      bool is_placed = false;
      for (GpuInLog& gpu : host.gpus) {
        if (is_any ? gpu.own_numbers.empty() : !gpu.own_numbers.contains(number)) continue;
        gpu.failed = true;
        is_placed = true;
      }
      if (!is_placed) gpu_for(host, *process, number, {}).failed = true;
    }
  }
}

// A library that has only TCP, or has turned GDR off, cannot use it on the connections that it has not logged.
void add_inevitable_links(HostInLog& host, bool is_only_host) {
  for (const ProcessLog* process : host.processes) {
    const LoggedProcess& facts = process->facts;
    const bool leaves_host = facts.has_other_nodes || (!is_only_host && facts.most_ranks_on_one_node == 0);
    const bool has_only_tcp = (facts.network == "Socket" || facts.has_only_tcp) && leaves_host;
    if (!has_only_tcp && !facts.gave_up_gdr) continue;
    const LoggedConnection connection{.path = has_only_tcp ? DataPath::tcp : DataPath::host_memory};
    if (facts.gpus.empty() && process->failed_gpus.empty())
      add_link(gpu_for(host, *process, ProcessLog::any_gpu, {}), *process, connection);
    for (const auto& [number, logged] : facts.gpus)
      add_link(gpu_for(host, *process, number, logged), *process, connection);
  }
}

// NCCL copies what it sends if NCCL_NET_GDR_READ is 0, or on some GPUs that lack NVLink. It never copies what it
// receives for such a reason, so a receive through the same NIC tells the two cases apart.
bool is_copied_by_design(const HostInLog& host, const GpuInLog& gpu, const GpuLink& link) {
  if (!link.connection.is_send || link.connection.path != DataPath::host_memory) return false;
  if (link.process->facts.copies_sends) return true;
  const auto on_same_nic = filter(gpu.links, [&](const GpuLink& other) { return other.nic == link.nic; });
  if (std::ranges::any_of(on_same_nic, &GpuLink::has_gdr)) return true;
  const auto is_receive = [](const GpuLink& other) { return !other.connection.is_send; };
  if (std::ranges::any_of(on_same_nic, is_receive)) return false;
  // In a ring, one GPU receives and another sends.
  const bool host_receives = any_link(host, [&](const GpuLink& other) { return is_receive(other) && other.has_gdr(); });
  const bool host_sends = any_link(host, [&](const GpuLink& other) { return !is_receive(other) && other.has_gdr(); });
  return host_receives && !host_sends;
}

// What another GPU relays goes as that GPU's own data does, and is reported in its row.
void drop_relayed_links(HostInLog& host) {
  std::set<std::pair<std::string, DataPath>> own;
  for (const GpuInLog& gpu : host.gpus) {
    for (const GpuLink& link : gpu.links) {
      if (!link.connection.is_relayed) own.emplace(link.nic, link.connection.path);
    }
  }
  for (GpuInLog& gpu : host.gpus) {
    const bool has_own =
        std::ranges::any_of(gpu.links, [](const GpuLink& link) { return !link.connection.is_relayed; });
    std::erase_if(gpu.links, [&](const GpuLink& link) {
      return has_own && link.connection.is_relayed && own.contains({link.nic, link.connection.path});
    });
  }
}

JobAnswer answer_for(const GpuInLog& gpu) {
  const bool with = std::ranges::any_of(gpu.links, &GpuLink::has_gdr);
  const bool without = std::ranges::any_of(gpu.links, &GpuLink::lacks_gdr);
  if (gpu.failed) return JobAnswer::no;
  if (with) return without ? JobAnswer::partly : JobAnswer::yes;
  return without ? JobAnswer::no : JobAnswer::not_needed;
}

// A log does not say what a NIC is for. One with at most half the rate of another that the host uses is not its like.
void fill_row(GpuInLog& gpu, int best_gigabits) {
  constexpr auto route_names = std::to_array<std::string_view>({"gdr", "host-memory", "tcp"});
  gpu.row.uses_gdr = answer_for(gpu);
  for (const GpuLink& link : gpu.links) {
    if (!gpu.failed) add_once(gpu.row.routes, route_names.at(static_cast<std::size_t>(link.connection.path)));
    if (link.nic.empty() || std::ranges::count(gpu.row.nics, link.nic, &JobNic::name) > 0) continue;
    const bool is_front_end = link.gigabits && 2 * *link.gigabits <= best_gigabits;
    gpu.row.nics.push_back({.name = link.nic, .gigabits = link.gigabits, .is_front_end = is_front_end});
  }
}

void judge_gpus(HostInLog& host, bool is_only_host) {
  gather_gpus(host);
  place_lone_failures(host);
  const auto any = [](const GpuLink& /*link*/) { return true; };
  if (!any_link(host, any)) {
    host.needs_no_network = stays_on_host(host, is_only_host);
    if (!host.needs_no_network) add_inevitable_links(host, is_only_host);
  }
  drop_relayed_links(host);
  int best_gigabits = 0;
  for (GpuInLog& gpu : host.gpus) {
    for (GpuLink& link : gpu.links) {
      link.is_copied_by_design = is_copied_by_design(host, gpu, link);
      best_gigabits = std::max(best_gigabits, link.gigabits.value_or(0));
    }
  }
  for (GpuInLog& gpu : host.gpus) fill_row(gpu, best_gigabits);
  if (host.needs_no_network || any_link(host, any)) return;
  std::erase_if(host.gpus, [](const GpuInLog& gpu) { return !gpu.failed; });
}

}  // namespace

std::vector<HostInLog> hosts_in_log(const std::vector<ProcessLog>& processes) {
  std::set<std::string> with_failed_process;
  for (const ProcessLog& process : processes) {
    if (process.pid > 0 && !process.failed_gpus.empty()) with_failed_process.insert({process.host, std::string()});
  }
  std::vector<HostInLog> hosts;
  for (const ProcessLog& process : processes) {
    // A framework repeats its library's error without the process's prefix, and often without its host.
    const bool repeats_failure = process.pid == 0 && with_failed_process.contains(process.host);
    const LoggedProcess& facts = process.facts;
    const bool shows_something = !facts.gpus.empty() || !facts.network.empty() || facts.most_ranks > 0 ||
                                 facts.gave_up_gdr || facts.has_only_tcp || facts.has_table_for_this_host ||
                                 facts.has_other_transport || (!process.failed_gpus.empty() && !repeats_failure);
    if (!shows_something) continue;
    if (hosts.empty() || hosts.back().name != process.host) hosts.push_back({.name = process.host});
    hosts.back().processes.push_back(&process);
  }
  const auto named_hosts = std::ranges::count_if(hosts, [](const HostInLog& host) { return !host.name.empty(); });
  for (HostInLog& host : hosts) judge_gpus(host, named_hosts <= 1);
  return hosts;
}

}  // namespace gdr
