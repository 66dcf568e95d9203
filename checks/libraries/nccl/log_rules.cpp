// NCCL, and its tests. Its verbs calls and events are in checks/logs/verbs_rules.cpp.
#include "checks/libraries/nccl/changes.hpp"
#include "checks/libraries/nccl/log_facts.hpp"
#include "checks/logs/rules.hpp"

namespace gdr::rules {
namespace {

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
