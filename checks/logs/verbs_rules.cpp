// libibverbs and its providers, and their calls, statuses and events in the words of any program.
#include "checks/logs/rules.hpp"

namespace gdr::rules {
namespace {

constexpr std::string_view copied_by_cpu = "The CPU may have tried to copy a small message into GPU memory.";
constexpr std::string_view spare_port = "This is no fault on a port that jobs do not use.";

constexpr auto library_rules = std::to_array({
    failure("no userspace device-specific driver", {verbs_provider_missing}),
    failure("does not support the kernel abi", {verbs_provider_missing},
            "The NIC's part of libibverbs does not fit the host's driver. An image may need the provider of the host's "
            "release."),
    failure("kernel abi version*match library version", {verbs_provider_missing, rdma_stack_mixed}),
    failure("t open config directory*libibverbs.d", {verbs_provider_missing}),
    notice("load driver*libmlx5-rdmav", {verbs_provider_missing}, "This is harmless if the node has no ConnectX NIC."),
    notice("load driver*libefa-rdmav", {verbs_provider_missing}, "This is harmless if the node has no EFA."),
    notice("load driver*libbnxt_re-rdmav", {verbs_provider_missing},
           "This is harmless if the node has no Broadcom RDMA NIC."),
    notice("rlimit_memlock is", {memlock_low}),
    failure("libibverbs.so*cannot open shared object", {verbs_library_missing}),
    failure("libibverbs.so*ibverbs_1.12*not found", {dmabuf_library_too_old}),
    failure("libibverbs.so*ibverbs_private*not found", {verbs_provider_missing},
            "libibverbs and the NIC's provider may be of different releases."),
    failure("undefined symbol: ibv_reg_dmabuf_mr", {dmabuf_library_too_old}),
    failure("libmlx5.so*cannot open shared object", {verbs_provider_missing}),
    failure("libmlx5.so*version*not found", {verbs_provider_missing}, "libmlx5 may be older than the program needs."),
    failure("libefa.so*cannot open shared object", {verbs_provider_missing}),
    failure("libefa.so*version*not found", {verbs_provider_missing}, "libefa may be older than the program needs."),
    failure("copy_to_scat", {scatter_to_cqe_on}, copied_by_cpu),
    failure("mlx5_copy_to_recv_wqe", {scatter_to_cqe_on}, copied_by_cpu),
    failure("mlx5_copy_to_send_wqe", {scatter_to_cqe_on}, copied_by_cpu),
    notice(" in ibv_poll_cq (", {scatter_to_cqe_on}, "This fits if the program died there with a segmentation fault."),
    failure("no ib devices found", no_device),
    failure("no rdma devices found", no_device),
    failure("ib device*wasn't found", no_such_device, name_may_be_wrong),
    // ibv_devinfo, ibstat and rdma link.
    notice("port_init (2)", {port_down}, "The link is up, and no subnet manager has made the port active."),
    notice("port_armed (3)", {port_down}, "The link is up, and no subnet manager has made the port active."),
    notice("port_down (1)", {port_down}, spare_port),
    notice("physical state: polling", {port_down}, spare_port),
    notice("physical state: disabled", {port_down}, spare_port),
    notice("state down physical_state", {port_down}, spare_port),
    notice("state init physical_state", {port_down}, "The link is up, and no subnet manager has made the port active."),
});

constexpr std::string_view link_went_down =
    "A port's link went down. A cable, a transceiver or the switch may be failing.";

constexpr auto event_rules = std::to_array({
    failure("local access violation work queue", {roce_mtu_mismatch, acs_redirect, iommu_translating, transfer_failed},
            "A peer's request could not be served here. The two ends may differ in MTU, PCIe settings may block the "
            "way to the GPU, or the buffer may have been freed."),
    failure("invalid request local work queue", {roce_mtu_mismatch, transfer_failed},
            "A peer's request made no sense here. The two ends may differ in MTU."),
    failure("local work queue catastrophic", {transfer_failed, acs_redirect, iommu_translating, kernel_log_errors},
            "The NIC gave up a queue. It may have failed to reach a buffer on this host."),
    failure("local catastrophic error", {kernel_log_errors, pcie_errors, port_down},
            "The NIC itself failed. Its firmware may have crashed, or its PCIe link."),
    failure("ibv_event_device_fatal", {kernel_log_errors, pcie_errors, port_down},
            "The NIC itself failed. Its firmware may have crashed, or its PCIe link."),
    failure("ibv_event_port_err", bad_link, link_went_down),
    failure("async event*port error", bad_link, link_went_down),
    failure("async error event*port error", bad_link, link_went_down),
    failure("async event*cq error", {transfer_failed},
            "A completion queue failed. The program may have let it overflow."),
    failure("async fatal event", {transfer_failed, kernel_log_errors},
            "The NIC reported a failure that ends its connections."),
    notice("gid table change", {roce_gid_missing},
           "A port gained or lost an address, which can break connections that use it."),
    notice("async e*p_key change", {pkey_not_default}, "A port's partitions changed, which can break its connections."),
    notice("async e*lid change", bad_link,
           "The subnet manager gave a port a new address, which breaks its connections."),
    peer_failure("rdma_cm_event_addr_error", lost_peer,
                 "The peer's address could not be resolved on an RDMA interface."),
    peer_failure("rdma_cm_event_route_error", lost_peer, peer_is_silent),
    peer_failure("rdma_cm_event_unreachable", lost_peer, peer_is_silent),
    peer_failure("rdma_resolve_addr*fail", lost_peer, "The peer's address could not be resolved on an RDMA interface."),
    peer_failure("rdma_resolve_route*fail", lost_peer, peer_is_silent),
    failure("rdma_create_event_channel*fail", {uverbs_node_missing, no_rdma_nic},
            "/dev/infiniband/rdma_cm may be missing, or the rdma_ucm module not loaded."),
});

constexpr auto call_rules = std::to_array({
    by_number("mlx5dv_reg_dmabuf_mr*fail", register_data_direct),
    by_number("ibv_reg_dmabuf_mr*fail", register_dmabuf),
    only_by_number("ibv_reg_dmabuf_mr", register_dmabuf),
    by_number("ibv_reg_mr*fail", register_pointer),
    only_by_number("ibv_reg_mr", register_pointer),
    by_number("ibv_exp_reg_mr*fail", register_pointer),
    by_number("failed to register mr", register_any),
    by_number("t register mr", register_any),
    by_number("t register gpu mr", register_any),
    only_by_number("register memory region", register_any),
    only_by_number("register gpu memory", register_any),
    by_number("ibv_get_device_list*fail", list_devices),
    only_by_number("ibv_get_device_list", list_devices),
    by_number("failed to get ib devices list", list_devices),
    by_number("ibv_open_device*fail", open_device),
    only_by_number("ibv_open_device", open_device),
    by_number("ibv_alloc_pd*fail", open_device),
    by_number("ibv_create_cq*fail", make_queue),
    only_by_number("ibv_create_cq", make_queue),
    by_number("ibv_create_qp*fail", make_queue),
    only_by_number("ibv_create_qp", make_queue),
    by_number("ibv_create_srq*fail", make_queue),
    by_number("mlx5dv_create_qp*fail", make_queue),
    by_number("mlx5dv_create_cq*fail", make_queue),
    by_number("efadv_create_qp_ex*fail", make_queue),
    failure("ibv_modify_qp*timed out*local gid fe80", {roce_gid_missing, peer_unreachable},
            "The GID in use is link-local, so the port may lack its IP address, or the GID index may be wrong. The GPU "
            "plays no part."),
    by_number("ibv_modify_qp*fail", connect),
    only_by_number("ibv_modify_qp", connect),
    by_number("failed to modify qp", connect),
    by_number("ibv_create_ah*fail", connect),
    failure("ibv_query_gid*fail", {roce_gid_missing},
            "The GID index that the program chose may not exist on this port."),
    failure("ibv_query_port*fail", {kernel_log_errors, port_down},
            "The NIC did not answer. It may have been reset or removed."),
    follow_on("ibv_get_async_event*fail", {kernel_log_errors, port_down}, "The NIC may have been reset or removed."),
    follow_on("ibv_post_send*fail", {transfer_failed},
              "A request could not be queued. The connection may have failed before, or its queue may be full."),
    failure("mlx5dv_devx_alloc_uar*fail", {uverbs_node_denied, memlock_low},
            "The NIC's registers could not be mapped. An unprivileged container may not be allowed to, or the NIC may "
            "have none left."),
});

constexpr auto completion_rules = std::to_array({
    only_by_number("ibv_wc_*_err", completion),
    only_by_number("local protection error", completion),
    only_by_number("local length error", completion),
    only_by_number("local qp operation error", completion),
    only_by_number("local access error", completion),
    only_by_number("work request flushed", completion),
    only_by_number("remote invalid request error", completion),
    only_by_number("remote access error", completion),
    only_by_number("remote operation error", completion),
    only_by_number("retry counter exceeded", completion),
    only_by_number("transport retry count exceeded", completion),
    only_by_number("work completion", completion),
    only_by_number("completion with error", completion),
    only_by_number("bad completion", completion),
    only_by_number("completion*status*vendor", completion),
    only_by_number("wc status", completion),
    only_by_number("wc.status", completion),
    only_by_number("wc->status", completion),
    only_by_number("wc_status", completion),
    only_by_number("cqe error", completion),
    only_by_number("cqe with error", completion),
    only_by_number("ibv_poll_cq*status", completion),
    only_by_number("cq error status", completion),
    follow_on("got completion with error:", {transfer_failed},
              "libmlx5 prints this for any failed transfer. The program's own line, just after it, has the status."),
});

}  // namespace

Family verbs_family() {
  return {{"libibverbs", library_rules},
          {"libibverbs", event_rules},
          {"libibverbs", call_rules},
          {"libibverbs", completion_rules}};
}

}  // namespace gdr::rules
