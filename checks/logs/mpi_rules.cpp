// Open MPI's own RDMA transport, openib. Its help texts are wrapped, so each pattern keeps to one line of them.
#include "checks/logs/rules.hpp"

namespace gdr::rules {
namespace {

constexpr auto open_mpi_rules = std::to_array({
    failure("gpu direct rdma support but this ofed", no_route),
    failure("gpu direct rdma support but", {job_without_gdr, peermem_not_loaded},
            "This Open MPI may be built without GPUDirect RDMA."),
    only_by_number("error polling*cq with status", completion),
    peer_failure("infiniband retry count between two mpi", lost_peer, peer_is_silent),
    peer_failure("\"receiver not ready\" retry count", {transfer_failed, peer_unreachable},
                 "The peer answered, and was not ready to receive. Its process may be stuck."),
    failure("allocate some locked memory", {memlock_low}),
    notice("openfabrics subsystem is configured to only", {memlock_low}),
    notice("there are no active ports detected", {port_down}),
    notice("no openfabrics connection schemes reported", {roce_gid_missing, port_down},
           "openib gives up on this port. That is harmless if the job uses UCX or NCCL."),
    notice("nonexistent openfabrics devices/ports", no_such_device, name_may_be_wrong),
    notice("error initializing an openfabrics device", {job_without_gdr, uverbs_node_denied, memlock_low},
           "openib does not know newer NICs. That is harmless if the job uses UCX or NCCL."),
    failure("openfabrics stack has reported a network error", bad_link),
});

}  // namespace

Family mpi_family() { return {{"Open MPI", open_mpi_rules}}; }

}  // namespace gdr::rules
