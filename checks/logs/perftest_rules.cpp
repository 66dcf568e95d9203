// perftest: ib_write_bw and its kin.
#include "checks/logs/rules.hpp"

namespace gdr::rules {
namespace {

constexpr auto perftest_rules = std::to_array({
    by_number("t allocate mr", register_any),
    follow_on("failed to create mr", {peermem_not_loaded, memlock_low, registration_failed}),
    by_number("failed status*wr_id", completion),
    follow_on("completion with error at ", {transfer_failed}, "A transfer failed. The next line has the status."),
    by_number("failed to modify qp*to rtr", connect),
    follow_on("unable to connect the hca", {peer_unreachable, roce_gid_missing, port_down}),
    by_number("t get context for the device", open_device),
    by_number("t allocate pd", open_device),
    by_number("couldn't create cq", make_queue),
    by_number("unable to create qp.", make_queue),
    failure("dma-buf cannot be used without cuda", {job_without_gdr}, "Give --use_cuda before --use_cuda_dmabuf."),
    failure("dmabuf requested but not supported in this build", {dmabuf_library_too_old, job_without_gdr},
            "This perftest was built without dma-buf."),
    failure("dma-buf is not supported on this gpu", no_export),
    failure("ofed stack does not support dma-buf", {dmabuf_nic_unsupported, dmabuf_kernel_unsupported}),
    failure("no data direct support", {data_direct_blocked, dmabuf_library_too_old},
            "The NIC may have no Data Direct function, or this perftest was built without it."),
    failure("does not support cu_mem_range_flag_dma_buf_mapping_type_pcie", {dmabuf_export_unsupported},
            "Data Direct needs a driver for CUDA 12.8 or later."),
    failure("no available device(s) that support cuda", {gpu_hidden, no_gpu}),
    failure("failed to load cuda library", {cuda_library_missing}),
    follow_on("t init gpu context", {cuda_init_failed, gpu_hidden, gpu_busy}),
    failure("did not detect devices", no_device),
    failure("ib device* not found", no_such_device, name_may_be_wrong),
    follow_on("unable to find the infiniband/roce device", no_device),
    failure("port number*state is", {port_down}),
    failure("verb is not supported with this efa device", {nic_unsupported},
            "Older EFA devices cannot write, and some cannot read."),
    failure("validation: failed*first at qp", wrong_bytes),
});

}  // namespace

Family perftest_family() { return {{"perftest", perftest_rules}}; }

}  // namespace gdr::rules
