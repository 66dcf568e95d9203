// libfabric, mostly its EFA provider, and aws-ofi-nccl, the NCCL plugin that runs on it.
#include "checks/logs/rules.hpp"

namespace gdr::rules {
namespace {

constexpr std::string_view never_answered =
    "The peer never answered. The security group may not admit its own members both ways, or the two hosts may be in "
    "different subnets.";
constexpr std::string_view fell_silent =
    "The peer stopped answering. Its process or its host may have died first, so look at its log.";
constexpr Causes efa_without_gdr{driver_proprietary, dmabuf_kernel_unsupported, gpu_unsupported, peermem_not_loaded,
                                 env_disables_gdr};

constexpr auto libfabric_rules = std::to_array({
    peer_failure("unreachable remote", {peer_unreachable}, never_answered),
    peer_failure("unresponsive remote", {peer_unreachable}, fell_silent),
    peer_failure("unresponsive receiver", {peer_unreachable}, fell_silent),
    peer_failure("the peer of address*unresponsive", {peer_unreachable}, fell_silent),
    peer_failure("bad queue pair (qp) number", {peer_unreachable}, fell_silent),
    peer_failure("invalid receiver queue pair", {peer_unreachable}, fell_silent),
    peer_failure("no valid address handle at remote side", {peer_unreachable}, fell_silent),
    peer_failure("ibv_create_ah failed with einval", {peer_unreachable},
                 "EFA refused the peer's address. The two hosts may be in different availability zones."),
    peer_failure("remote memory registration is invalid", {transfer_failed},
                 "The peer refused access to its buffer. It may have freed the buffer, so look at its log."),
    failure("local memory registration is invalid", {transfer_failed, vmm_registration_failed},
            "The NIC could not use a buffer on this host. The program may have freed it."),
    follow_on("flushed during queue pair destroy", {transfer_failed}),
    peer_failure("message: invalid address*peer efa addr", {transfer_failed},
                 "The peer refused access to its buffer. It may have freed the buffer, so look at its log."),
    peer_failure("xe_handle_error()*err:", {peer_unreachable, transfer_failed},
                 "A transfer failed. The peer may have died first, so look at its log."),
    notice("fi_hmem capability requires rdma", {nic_unsupported},
           "The EFA of this instance type may have no GPUDirect RDMA."),
    by_number("unable to register mr", register_any),
    by_number("could not register dmabuf", register_dmabuf),
    only_by_number("fi_mr_regattr", register_any),
    failure("ofi_hmem_get_dmabuf_fd failed", no_export),
    failure("ibv_reg_dmabuf_mr is required for memory registration", {dmabuf_library_too_old}),
    tells(sets<&LoggedProcess::gave_up_gdr>,
          notice("failed to register cuda buffer with the efa", efa_without_gdr,
                 "libfabric's trial registration failed, so it goes on without GPUDirect RDMA.")),
    failure("requires p2p, unset fi_hmem_disable_p2p", {env_disables_gdr}),
    failure("fi_hmem capability requires peer to peer support", {env_disables_gdr, driver_proprietary}),
    failure("cannot register memory for uninitialized iface", {env_disables_gdr, cuda_library_missing, job_without_gdr},
            "libfabric may be built without CUDA, or FI_HMEM may leave it out."),
    notice("gdrcopy initialization failed", no_gdrdrv,
           "libfabric goes on without GDRCopy, which GPUDirect RDMA does not need."),
});

constexpr auto ofi_plugin_rules = std::to_array({
    peer_failure("net/ofi*completed with error", {peer_unreachable, transfer_failed},
                 "A transfer failed. The peer may have died first; on a new cluster, the security group may not admit "
                 "its own members."),
    peer_failure(
        "unable to insert remote address into address vector", {peer_unreachable},
        "EFA cannot address the peer. The security group may lack a rule for its own members, in either direction."),
    peer_failure("unknown remote write error", {peer_unreachable, transfer_failed}, fell_silent),
    by_number("unable to register memory (type = 1)", register_host),
    by_number("unable to register memory*rc:", register_any),
    by_number("t register memory region with regattr", register_any),
    follow_on("could not register memory on *rail", {memlock_low, driver_proprietary, registration_failed}),
    follow_on("could not register dummy buffer", {memlock_low, driver_proprietary, registration_failed}),
    failure("not compiled with dma-buf support", {job_without_gdr, dmabuf_library_too_old},
            "The plugin was built without dma-buf, or against a libfabric before 1.20."),
    failure("disabling shared memory failed", {driver_proprietary},
            "EFA may have found no way to GPU memory, which on new kernels needs the open driver."),
    tells(sets<&LoggedProcess::gave_up_gdr>, failure("gdr disabled on gdr-supported", efa_without_gdr)),
    tells(sets<&LoggedProcess::gave_up_gdr>, notice("for hmem, disabling gdr", efa_without_gdr)),
    failure("gdr support reported to nccl but then", efa_without_gdr),
    failure("gin requires gdrcopy", {gdrcopy_version_mismatch, gdrdrv_not_loaded}),
    notice("failed to initialize gdrcopy", {gdrdrv_not_loaded, gdrdrv_node_missing, gdrcopy_library_missing},
           "Only GPU-initiated networking needs GDRCopy."),
    failure("efa provider requires at least libfabric", {job_without_gdr}, "libfabric is older than the plugin needs."),
    failure("t open a fabric access domain", {uverbs_node_denied, uverbs_node_missing, memlock_low}),
    by_number("net/ofi couldn't open av", make_queue),
    follow_on("creating new endpoint for domain*failed", {memlock_low, uverbs_node_denied, job_without_gdr},
              "With FI_LOG_LEVEL=warn, libfabric says why."),
    by_number("net/ofi couldn't open cq", make_queue),
    by_number("t enable endpoint*rc:", make_queue),
    only_without(Sign::gdr_in_use, notice("no eligible providers were found", no_device,
                                          "libfabric found no EFA, so NCCL tries its other networks.")),
    only_without(Sign::gdr_in_use, notice("unable to find a protocol that worked", no_device,
                                          "The plugin gave up, so NCCL tries its other networks.")),
    only_without(Sign::gdr_in_use, notice("aws-ofi-nccl initialization failed", no_device,
                                          "The plugin gave up, so NCCL tries its other networks.")),
    tells(sets<&LoggedProcess::has_only_tcp>,
          notice("net/ofi selected provider is tcp", no_device, "libfabric found no EFA, and uses TCP.")),
    tells(sets<&LoggedProcess::has_only_tcp>,
          notice("net/ofi selected provider is sockets", no_device, "libfabric found no EFA, and uses TCP.")),
});

}  // namespace

Family efa_family() {
  return {{"libfabric", libfabric_rules},
          {.title = "aws-ofi-nccl",
           .rules = ofi_plugin_rules,
           .proof = "nccl",
           .needs_proof = is_own_choice,
           .library = "nccl"}};
}

}  // namespace gdr::rules
