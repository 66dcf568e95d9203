// NVSHMEM, and DeepEP, which runs on it or on NCCL's GPU-initiated networking.
#include "checks/libraries/nvshmem/nvshmem.hpp"
#include "checks/logs/rules.hpp"

namespace gdr::rules {
namespace {

constexpr std::string_view cpu_doorbell =
    "The NIC's registers could not be mapped into the GPU. NVSHMEM may go on, more slowly, with the CPU's help.";
constexpr Causes queue_in_gpu_refused{peermem_not_loaded, peermem_legacy, memlock_low, peermem_api_missing};
constexpr Causes no_connection{roce_gid_missing, peer_unreachable, port_down};

constexpr auto nvshmem_rules = std::to_array({
    failure("neither nv_peer_mem", no_route),
    by_number("mem registration failed", register_any),
    follow_on("unable to register memory for ibgda", {peermem_not_loaded, memlock_low, registration_failed}),
    follow_on("transport get memhandle failed", {peermem_not_loaded, memlock_low, registration_failed}),
    failure("mlx5dv_devx_umem_reg failed", {peermem_legacy, peermem_not_loaded, memlock_low}),
    follow_on("cannot register wq buf", queue_in_gpu_refused),
    follow_on("cannot register cq buf", queue_in_gpu_refused),
    follow_on("cannot register dbr buf", queue_in_gpu_refused),
    notice("buffer on the specified memory type", {peermem_not_loaded, registration_failed, ibgda_not_enabled},
           "NVSHMEM could not put its queues in GPU memory, so it skips this NIC."),
    notice("with iomemory failed", {ibgda_not_enabled}, cpu_doorbell),
    notice("ibgda_nic_mem_gpu_map failed", {ibgda_not_enabled}, cpu_doorbell),
    notice("with gpu as handler failed", {ibgda_not_enabled}, cpu_doorbell),
    failure("ibgda_alloc_and_map_qp_uar failed", {ibgda_not_enabled, uverbs_node_denied}),
    failure("allocate mlx5dv_devx_uar", {uverbs_node_denied, ibgda_not_enabled},
            "An unprivileged container may not be allowed to map the NIC's registers."),
    failure("nvshmem_ibgda_nic_handler=cpu requires gdrcopy", no_gdrdrv),
    notice("is not enumerated as an mlx5 device", {nic_unsupported, job_without_gdr},
           "GPU-initiated RDMA needs a ConnectX NIC, and no driver option changes that. This is harmless if the job "
           "has other NICs."),
    notice("is not supported (expected hca interface", {job_without_gdr, env_disables_gdr, nic_unsupported},
           "NVSHMEM skips this NIC for its name, which must contain NVSHMEM_HCA_PREFIX. That is harmless if the job "
           "has others."),
    notice("does not support all necessary atomic operations", {nic_unsupported},
           "NVSHMEM skips this NIC. The PCI_ATOMIC_MODE setting of its firmware may be why."),
    notice("found inactive port or port with non", {port_down}, "This is no fault on a port that jobs do not use."),
    failure("not find user specified hca name", no_such_device, name_may_be_wrong),
    failure("no active ib device found", no_device),
    failure("unable to dlopen libibverbs", {verbs_library_missing}),
    by_number(" get_device_list failed", list_devices),
    failure("failed in ib_roce_get_version_num", {roce_gid_missing},
            "A container may see GID entries that belong to others."),
    failure("unable to create ah", {roce_gid_missing, library_defect, peer_unreachable}, nvshmem::unset_address_handle),
    follow_on("create dct share err", {roce_gid_missing, library_defect}),
    follow_on("_init2rtr failed on", no_connection),
    follow_on("ep_connect failed", no_connection),
    follow_on("connect eps failed", no_connection),
    by_number("mlx5dv_devx_obj_modify for init2rtr", connect),
    only_by_number("ibv_poll_cq failed, status", completion),
    follow_on("progress_send failed", {transfer_failed}),
    notice(
        "init failed for transport: ibgda", {ibgda_not_enabled, peermem_not_loaded, nic_unsupported},
        "NVSHMEM goes on without GPU-initiated RDMA, which some programs need. The lines before it have the reason."),
    follow_on("init failed for remote transport", {peermem_not_loaded, uverbs_node_missing, port_down}),
    follow_on("unable to initialize any transports", {peermem_not_loaded, uverbs_node_missing, port_down}),
    follow_on("building transport map failed", {peermem_not_loaded, uverbs_node_missing, port_down, env_disables_gdr}),
    follow_on("transport create connect failed", no_connection),
    follow_on("transport create ep failed", {memlock_low, host_loopback_failed}),
    follow_on("nvshmem setup connections failed", {roce_gid_missing, peer_unreachable, memlock_low, ibgda_not_enabled}),
});

constexpr std::string_view rank_never_sent =
    "A rank's data never came. That rank may have died or be late, or the way to it may be broken. A DeepEP that was "
    "not adapted to NVSHMEM 3.5.19 does this on a healthy fabric.";

constexpr Causes lost_rank{peer_unreachable, acs_redirect, library_defect, transfer_failed, port_down};

constexpr auto deepep_rules = std::to_array({
    failure("nccl gin is unavailable", {job_without_gdr, peermem_not_loaded, nic_unsupported, driver_proprietary},
            "NCCL offers no GPU-initiated networking here. With NCCL_DEBUG=INFO it says why."),
    failure("gpudirect rdma with cuda vmm is not supported", {gpu_unsupported, vmm_registration_failed, vgpu_rdma_off}),
    follow_on("ibgda_get_state()->num_rc_per_pe", {ibgda_not_enabled, peermem_not_loaded, nic_unsupported},
              "NVSHMEM has too few GPU-driven queues. It may have failed to start them, or the program may have asked "
              "for too few."),
    follow_on("deepep error: cpu recv timeout", lost_rank, rank_never_sent),
    follow_on("deepep error: timeout", lost_rank, rank_never_sent),
    follow_on("deepep timeout", lost_rank, rank_never_sent),
    follow_on("deepep *timeout*, channel:", lost_rank, rank_never_sent),
    follow_on("deepep *timeout, scale-out:", lost_rank, rank_never_sent),
    follow_on("deepep *barrier timeout, tag:", lost_rank, rank_never_sent),
    follow_on("deepep notify*timeout", lost_rank, rank_never_sent),
});

}  // namespace

Family nvshmem_family() {
  return {{"NVSHMEM", nvshmem_rules}, {.title = "DeepEP", .rules = deepep_rules, .library = "ibgda"}};
}

}  // namespace gdr::rules
