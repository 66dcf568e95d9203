// Mooncake's transfer engine.
#include "checks/logs/rules.hpp"

namespace gdr::rules {
namespace {

constexpr Causes engine_buffer_refused{peermem_not_loaded, memory_not_rdma_capable, vmm_registration_failed,
                                       memlock_low, registration_failed};

constexpr auto mooncake_rules = std::to_array({
    by_number("failed to register memory 0x", register_any),
    follow_on("failed to register memory region*with context", engine_buffer_refused),
    follow_on("rdmatransport: failed to register memory", engine_buffer_refused),
    follow_on("memory region not registered by any active device", engine_buffer_refused),
    only_by_number("failed to register memory", register_any),
    notice("exceeds device max_mr_size", {registration_failed},
           "The buffer is larger than the NIC allows for one region, so only a part of it may be registered."),
    failure("failed to retrieve dmabuf", no_export),
    follow_on("failed to export dma_buf for", no_export),
    failure("dma buf supported required", {driver_proprietary, dmabuf_export_unsupported, peermem_not_loaded}),
    by_number("process failed for slice", completion),
    peer_failure("cannot make connection for endpoint", lost_peer, peer_is_silent),
    peer_failure("timed out waiting for rdma ready ack", lost_peer, peer_is_silent),
    follow_on("too many errors found in local rnic", {transfer_failed, port_down, peer_unreachable}),
    follow_on("failed to establish peer endpoints in local rnic", lost_peer),
    failure("no available rnic", no_device),
    notice("topology discovery complete. found 0", no_device, "Mooncake found no RDMA NIC, and uses TCP."),
    failure("no matched device found", no_such_device, name_may_be_wrong),
    notice("is not accessible for read/write", {uverbs_node_denied}),
    notice("has no active ports, skipping", {port_down}, "This is no fault on a NIC that jobs do not use."),
    notice("has no gid table entries", {roce_gid_missing}),
    failure("gid is null, please check your gid index", {roce_gid_missing}),
    failure("no suitable gid found", {roce_gid_missing}),
    failure("failed to query gid", {roce_gid_missing}),
    follow_on("failed to open device*on port*with gid", {port_down, roce_gid_missing, uverbs_node_denied}),
    only_by_number("failed to create qp", make_queue),
    only_by_number("failed to create completion queue", make_queue),
});

}  // namespace

Family mooncake_family() { return {{.title = "Mooncake", .rules = mooncake_rules, .library = "mooncake"}}; }

}  // namespace gdr::rules
