// PyTorch, SGLang and vLLM. Most of their lines only pass on that a library below them failed.
#include "checks/logs/rules.hpp"

namespace gdr::rules {
namespace {

constexpr std::string_view collective_hung =
    "A rank did not take part in time. Most often it died, is stuck, or called another collective, which is no fault "
    "of GPUDirect RDMA. If the very first collective hangs, suspect the network.";
constexpr std::string_view nccl_says_why =
    "NCCL gives this for many failures. With NCCL_DEBUG=WARN its own line says which.";
constexpr Causes nccl_system_call{memlock_low, shm_too_small, roce_gid_missing, uverbs_node_denied, peer_unreachable};

constexpr auto pytorch_rules = std::to_array({
    failure("found no nvidia driver on your system", {cuda_library_missing, driver_not_loaded}),
    failure("nvidia driver on your system is too old", {cuda_driver_mismatch},
            "The driver is older than this PyTorch's CUDA needs."),
    failure("no cuda gpus are available", {gpu_hidden, driver_not_loaded, no_gpu}),
    failure("cuda driver initialization failed", {cuda_init_failed, gpu_hidden, driver_not_loaded}),
    failure("cuda unknown error - this may be due", {cuda_init_failed, gpu_error}),
    failure("processgroupnccl is only supported with gpus", {gpu_hidden, driver_not_loaded, no_gpu}),
    failure("caused by insufficient shared memory (shm)", {shm_too_small},
            "/dev/shm may be too small. That is no fault of GPUDirect RDMA."),
    only_by_number("tensorpipe/common/ibv.h", make_queue),
    follow_on("watchdog caught collective operation timeout", lost_transfer, collective_hung),
    follow_on("ncclremoteerror", lost_peer,
              "Another rank ended, or could not be reached. Look for the first rank that failed."),
    follow_on("remote process exited or there was a network error", lost_peer,
              "Another rank ended, or could not be reached. Look for the first rank that failed."),
    follow_on("ncclsystemerror", nccl_system_call, nccl_says_why),
    follow_on("unhandled system error", nccl_system_call, nccl_says_why),
});

constexpr Causes cache_refused{peermem_not_loaded, vmm_registration_failed, memlock_low, peermem_api_missing,
                               bar1_exhausted};
constexpr std::string_view cache_did_not_move =
    "A cache did not move between two servers. The other one may have died or be overloaded, or the way to it may be "
    "broken.";

constexpr auto sglang_rules = std::to_array({
    follow_on("mooncake memory registration*failed", cache_refused,
              "Mooncake's own line, just before it, has the reason."),
    follow_on("mooncake transfer engine initialization failed", no_device),
    follow_on("nixl memory registration failed", cache_refused),
    failure("invalid ib devices specified", no_such_device, name_may_be_wrong),
    failure("infiniband sysfs path not found", {no_rdma_nic, nic_driver_not_loaded, uverbs_node_missing}),
    follow_on("failed to send kv chunk", lost_transfer, cache_did_not_move),
    follow_on("remote mooncake session*is not alive", lost_transfer, cache_did_not_move),
    follow_on("failed to get kvcache from prefill instance", lost_transfer, cache_did_not_move),
    follow_on("transfer return error", lost_transfer, cache_did_not_move),
});

constexpr auto vllm_rules = std::to_array({
    follow_on("mooncake batch memory registration failed", cache_refused,
              "Mooncake's own line, just before it, has the reason."),
    unrelated("nixl transfer failure: handshake",
              "Two servers could not meet over TCP. VLLM_NIXL_SIDE_CHANNEL_HOST may be wrong."),
    follow_on("nixl transfer failure:", lost_transfer, cache_did_not_move),
});

}  // namespace

Family framework_family() {
  return {{.title = "PyTorch", .rules = pytorch_rules, .proof = "nccl", .needs_proof = is_follow_on},
          {"SGLang", sglang_rules},
          {"vLLM", vllm_rules}};
}

}  // namespace gdr::rules
