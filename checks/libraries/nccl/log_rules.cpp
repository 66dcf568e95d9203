// NCCL, and its tests. Its verbs calls and events are in checks/logs/verbs_rules.cpp.
#include "checks/libraries/nccl/changes.hpp"
#include "checks/logs/line_parts.hpp"
#include "checks/logs/rules.hpp"
#include "gdr/log_facts.hpp"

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

constexpr std::string_view over_tcp =
    "NCCL uses TCP in place of RDMA, which is harmless if the job stays on one node. NCCL_IB_HCA and NCCL_IB_DISABLE "
    "can cause this too.";
constexpr std::string_view plugin_for_efa = "This matters only on EFA, where NCCL needs the aws-ofi-nccl plugin.";
constexpr std::string_view shm_is_full =
    "/dev/shm may be too small, as it is by default in a container. That is no fault of GPUDirect RDMA.";
constexpr std::string_view two_link_types =
    "The job mixes InfiniBand and RoCE ports. Name NICs of one kind in NCCL_IB_HCA.";
constexpr std::string_view tcp_setup =
    "NCCL's ranks could not find each other over TCP. NCCL_SOCKET_IFNAME or a firewall may be wrong.";
constexpr std::string_view no_interface =
    "NCCL needs an interface with an address to start. NCCL_SOCKET_IFNAME may match none on this host.";
constexpr std::string_view peer_left =
    "The peer closed its TCP connection, most likely because its process ended. Look at the peer's log.";

constexpr std::string_view plugin_differs =
    "This host loads a network plugin, and another finds none. The job may then hang without an error.";
constexpr std::string_view ras_lost_process =
    "NCCL's monitor, RAS, hears nothing from a process. It may have died or hung; look at the log of the node named "
    "next.";

constexpr Rule loads_plugin(std::string_view pattern) {
  return only_beside(Sign::lacks_plugin,
                     shows(Sign::has_plugin, notice(pattern, {job_settings_differ}, plugin_differs)));
}
constexpr Rule finds_no_plugin(std::string_view pattern) {
  return shows(Sign::lacks_plugin,
               only_with(Sign::no_verbs_network, notice(pattern, {nccl_plugin_missing}, plugin_for_efa)));
}
constexpr Rule lists_two_link_layers(std::string_view pattern) {
  return tells(nccl_rdma_nics, shows(Sign::own_address, makes_likeliest(pattern, link_layer_mismatch)));
}

// NCCL prints these for NICs and pairs that it does not use, too.
constexpr Rule without_gdr(std::string_view pattern, Causes causes, std::string_view hint) {
  return only_without(Sign::gdr_in_use, notice(pattern, causes, hint));
}

constexpr auto nccl_rules = std::to_array({
    tells(nccl_channel, shows(Sign::gdr_in_use, harmless("via net/*/gdrdma"))),
    tells(nccl_channel, shows(Sign::gdr_in_use, harmless("via collnet/*/gdrdma"))),
    shows(Sign::gdr_in_use, harmless("gpu direct rdma enabled for gpu")),
    lists_two_link_layers("net/ib : using*/ib*/roce*oob "),
    lists_two_link_layers("net/ib : using*/roce*/ib*oob "),
    tells(nccl_rdma_nics, shows(Sign::own_address, harmless("net/ib : using*oob "))),
    shows(Sign::own_address, harmless("bootstrap : using")),
    shows(Sign::own_address, harmless("bootstrap: using")),
    harmless("ibv_modify_qp*retrying"),
    harmless("got completion for a"),
    harmless("trying a different method"),
    harmless("ignoring flush error"),

    by_number("got completion from peer", completion),
    only_by_number("got completion with error", completion),
    follow_on("net/ib: got cqe with error", {transfer_failed},
              "A transfer failed. The next line of this rank has the status."),
    follow_on("communicator encountered a fatal error", {transfer_failed, kernel_log_errors}),
    failure("net/ib: device*marked as failed", bad_link, "NCCL gave up on a NIC after failed transfers."),

    tells(nccl_nic_ability, symptom(without_gdr("net/socket : gpu direct rdma disabled", no_device, over_tcp))),
    tells(nccl_channel, symptom(without_gdr("via net/socket", no_device, over_tcp))),
    tells(nccl_network, symptom(without_gdr("using network socket", no_device, over_tcp))),
    shows(Sign::no_verbs_network, without_gdr("net/ib : no device found", no_device, over_tcp)),
    shows(Sign::no_verbs_network,
          without_gdr("failed to open libibverbs", {verbs_library_missing},
                      "NCCL goes on without RDMA, which is harmless if the job stays on one node.")),
    loads_plugin("nccl info plugin path : "),
    loads_plugin("net/plugin: loaded net plugin"),
    finds_no_plugin("net/plugin*no plugin found"),
    finds_no_plugin("net/plugin*could not find"),
    tells(nccl_nic_ability,
          without_gdr(
              "gpu direct rdma disabled for hca",
              {peermem_not_loaded, nccl_misses_peermem, driver_proprietary, peermem_api_missing, gpu_unsupported},
              "NCCL found no way from this NIC to GPU memory. If nvidia_peermem is loaded, this NCCL may be too old "
              "to see it.")),
    without_gdr("gpu direct rdma disabled for gpu*(no module", {peermem_not_loaded, gpu_unsupported},
                "NCCL found no way from this NIC to GPU memory."),
    without_gdr("gpu direct rdma disabled for gpu", {topology_far, topology_hidden, env_disables_gdr},
                "NCCL finds this GPU and this NIC too far apart for NCCL_NET_GDR_LEVEL."),
    tells(nccl_channel,
          symptom(without_gdr("via net/", {peermem_not_loaded, topology_far, env_disables_gdr, nccl_misses_peermem},
                              "The channel has no /GDRDMA, so its data goes through host memory."))),
    // RCCL, AMD's port of NCCL.
    without_gdr("gdrdma not enabled. could not find memory_peers", {peermem_api_missing, peermem_not_loaded},
                "RCCL found no peer memory, which only AMD's own build of amdgpu has. It may still use dma-buf."),
    without_gdr("dma_buf_support failed", {dmabuf_export_unsupported, dmabuf_kernel_unsupported},
                "RCCL will not use dma-buf. The kernel may lack CONFIG_PCI_P2PDMA or CONFIG_DMABUF_MOVE_NOTIFY."),
    notice("missing \"iommu=pt\"", {iommu_translating}),
    notice("nccl_ib_disable set by environment to 1", {env_disables_gdr}),
    notice("nccl_net set by environment to socket", {env_disables_gdr}),
    notice("nccl_net_gdr_level set by environment to loc", {env_disables_gdr}),
    notice("nccl_net_gdr_level set by environment to 0", {env_disables_gdr}),

    tells(sets<&LoggedProcess::found_no_network>,
          failure("error: network ib not found", no_device,
                  "NCCL_NET asks for RDMA, and NCCL found no NIC that it can use.")),
    tells(sets<&LoggedProcess::found_no_network>,
          failure("error: network*not found", {nccl_plugin_missing, env_disables_gdr},
                  "NCCL_NET names a network whose plugin may be missing, or did not start.")),
    tells(sets<&LoggedProcess::found_no_network>,
          failure("failed to initialize any net plugin",
                  {nccl_plugin_missing, uverbs_node_missing, verbs_library_missing, port_down, env_disables_gdr},
                  "The network that NCCL_NET asks for may be missing, or did not start.")),
    follow_on("unable to open device", {uverbs_node_denied, uverbs_node_missing}),
    follow_on("net/ib : unable to query", {kernel_log_errors, port_down}),
    failure("failed in ncclibrocegetversionnum", {roce_gid_missing, library_defect}, nccl::gid_gaps),
    failure("attempted to connect incompatible devices", {link_layer_mismatch}, two_link_types),
    failure("attempted to merge incompatible devices", {link_layer_mismatch}, two_link_types),
    failure("device is incompatible with the local", {link_layer_mismatch}, two_link_types),
    failure("t merge net devices with different link_layer", {link_layer_mismatch}, two_link_types),
    failure("error in mlx5dv_get_data_direct_sysfs_path", {data_direct_blocked, rdma_stack_mixed},
            "NCCL could not ask for the NIC's Data Direct function. NCCL_IB_DATA_DIRECT=0 does without it."),

    failure("unable to use gin: peermem is not supported, and", no_route,
            "GPU-initiated networking found no way from the NIC to GPU memory."),
    notice("unable to use gin: peermem is not supported", no_route,
           "GPU-initiated networking found no way from the NIC to GPU memory."),
    failure("no gin-capable devices found",
            {job_without_gdr, peermem_not_loaded, nic_unsupported, uverbs_node_missing}),
    failure("warn gin not supported", {job_without_gdr, peermem_not_loaded, nic_unsupported}),
    failure("requires dmabuf support with gin", {driver_proprietary, dmabuf_kernel_unsupported, env_disables_gdr}),
    follow_on("gin symmetric register failed", {registration_failed, peermem_not_loaded, vmm_registration_failed}),
    failure("warn doca failure", {ibgda_not_enabled, peermem_not_loaded, memlock_low, nic_unsupported},
            "NCCL could not set up queues that the GPU drives."),
    failure("warn doca error", {ibgda_not_enabled, peermem_not_loaded, memlock_low, nic_unsupported},
            "NCCL could not set up queues that the GPU drives."),
    notice("not registered as dmabuf is not available", {vmm_registration_failed, driver_proprietary},
           "NCCL copies this buffer, since only dma-buf can register one of several segments."),

    failure("error while creating shared memory segment", {shm_too_small}, shm_is_full),
    failure(
        "error while attaching to shared memory segment", {shm_too_small},
        "/dev/shm may be too small, or the ranks' containers may not share it. That is no fault of GPUDirect RDMA."),
    failure("failed to extend /dev/shm/nccl", {shm_too_small}, shm_is_full),
    failure("call to posix_fallocate failed", {shm_too_small}, shm_is_full),
    failure("failed to bind nvlink sharp", {fabric_manager_not_ready},
            "This is about NVLink, where Fabric Manager may have lost its state. That is no fault of GPUDirect RDMA."),

    follow_on("connection closed by remote peer", {peer_unreachable}, peer_left),
    failure("no socket interface found", {env_disables_gdr}, no_interface),
    failure("is neither af_inet(2) nor", {env_disables_gdr}, no_interface),
    failure("socketfinalizeaccept*wrong*type", {job_settings_differ, uverbs_node_missing, port_down},
            "One rank uses RDMA and its peer TCP, so one host may have found no NIC, or have other settings."),
    unrelated("net/ib : no ip interface found", tcp_setup),
    unrelated("socketstartconnect: connect to*failed", tcp_setup),
    unrelated("socketpollconnect: connect*returned*exceeded", tcp_setup),
    unrelated("duplicate gpu detected", "Two ranks were given the same GPU."),
    unrelated("collective mismatch error", "The ranks called different collectives, or gave different sizes."),

    // Its own diagnostics mark a problem with [INFO], and the job goes on.
    notice("nccl diag [info] nccl environment: mismatch", {job_settings_differ}),
    notice("nccl diag [info] rdma_topo check: failed", {acs_redirect, iommu_translating, topology_far},
           "NVIDIA's check of the PCIe paths between GPUs and NICs failed on these ranks."),
    notice("nccl diag [info] net bw:*off median", {bandwidth_low, link_degraded, port_slow},
           "This rank's NIC is much faster or slower than the others'."),
    peer_failure("nccl diag [info] net bw: mode=", lost_peer,
                 "NCCL's test of the link between these two NICs gave no result."),
    unrelated("nccl diag [info] p2p: only",
              "Some GPUs of one host cannot reach each other. Look at NVLink, or at ACS between them."),
    peer_failure("considered dead (unreachable via the ras network)", {peer_unreachable}, ras_lost_process),
    follow_on("missing communicator data from*job process", {peer_unreachable}, ras_lost_process),

    fact("via collnet/", nccl_channel),
    fact("cannot initialize collnet", sets<&LoggedProcess::gave_up_collectives>),
    fact("using network ", nccl_network),
    fact("net/socket : using", nccl_tcp_nics),
    fact("made virtual device [", nccl_virtual_nic),
    fact("gpu direct rdma enabled for hca", nccl_nic_ability),
    fact("nranks *nnodes ", nccl_nodes),
    fact("nranks *cudadev ", nccl_rank),
    fact("nccl_net_gdr_read set by environment to 0", sets<&LoggedProcess::copies_sends>),
    fact("nccl version 2.*+cuda", nccl_release),
    fact("rccl version*2.", nccl_release),
});

constexpr auto nccl_test_rules = std::to_array({
    failure("out of bounds values*failed", wrong_bytes,
            "The results were wrong. If NCCL_NET_GDR_LEVEL=LOC cures that, the fault lies between a GPU and its NIC."),
});

}  // namespace

Family nccl_family() {
  return {{.title = "NCCL", .rules = nccl_rules, .proof = "nccl", .needs_proof = is_own_choice, .library = "nccl"},
          {"nccl-tests", nccl_test_rules}};
}

}  // namespace gdr::rules
