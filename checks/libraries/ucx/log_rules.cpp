// UCX, and NIXL, which runs on it or on libfabric.
#include <utility>

#include "checks/libraries/ucx/ucx.hpp"
#include "checks/logs/line_parts.hpp"
#include "checks/logs/rules.hpp"

namespace gdr::rules {
namespace {

// These are copied on a healthy node too.
bool is_copied_anyway(std::string_view heading) {
  constexpr std::array kinds{"egr)", "frag)", "stream", "atomic", "copy header", "iov", "generic"};
  return std::ranges::any_of(kinds, [&](const char* kind) { return contains(heading, kind); });
}

// "tagged message by ucp_tag_send* from cuda/GPU0". The process's own memory comes first, and any other is the peer's.
void ucx_operation(const FactLine& line, LoggedProcess& process) {
  const std::string heading =
      say("{}{}", line.before.substr(std::min(line.before.find('|'), line.before.size())), line.text);
  const std::size_t at = std::min(heading.find(" from "), heading.find(" into "));
  process.gpu_of_table.reset();
  if (!process.in_table_for_other_hosts || at == heading.npos || is_copied_anyway(heading)) return;
  const std::string_view memory = name_before(text_after(std::string_view(heading).substr(at + 1), " "), " |");
  const auto [kind, device] = cut(memory, '/');
  if (kind != "cuda" && kind != "rocm") return;
  const int number = first_number(text_after(device, "GPU")).value_or(0);
  if (number >= 0 && number < static_cast<int>(most_rows)) process.gpu_of_table = number;
}

// The operation follows on the same line or, in newer versions, on the next.
void ucx_table_for_other_hosts(const FactLine& line, LoggedProcess& process) {
  process.in_table_for_other_hosts = true;
  process.has_other_transport = true;
  ucx_operation(line, process);
}

void ucx_table_for_this_host(const FactLine& line, LoggedProcess& process) {
  if (line.text.starts_with("intra")) process.has_table_for_this_host = true;
  process.in_table_for_other_hosts = false;
  process.gpu_of_table.reset();
}

// Empty where the words do not say. Before 1.18, a pipeline does not name the memory that it copies to.
std::optional<DataPath> path_of(std::string_view protocol, std::string_view transport) {
  if (transport == "tcp") return DataPath::tcp;
  if (contains(protocol, "frag host") || contains(protocol, "copy-in") || contains(protocol, "software emulation"))
    return DataPath::host_memory;
  const bool is_direct = contains(protocol, "zero-copy") && !contains(protocol, "_copy");
  if (is_direct || contains(protocol, "frag cuda") || contains(protocol, "frag rocm")) return DataPath::gdr;
  return std::nullopt;
}

// "..inf | (?) rendezvous zero-copy read from remote | 50% on rc_mlx5/mlx5_0:1 and 50% on rc_mlx5/mlx5_1:1 |"
// Smaller messages may be copied on a healthy node, so only this last row counts.
void ucx_largest_messages(const FactLine& line, LoggedProcess& process) {
  const std::optional<int> gpu = std::exchange(process.gpu_of_table, std::nullopt);
  const auto [protocol, lanes] = cut(cut(line.text, '|').second, '|');
  process.in_table_for_other_hosts = false;
  if (!gpu) return;
  for (const std::string& lane : words(cut(lanes, '|').first)) {
    const auto [transport, device] = cut(lane, '/');
    const std::string_view family = cut(transport, '_').first;
    const std::optional<DataPath> path = path_of(protocol, transport);
    if (transport == "cuda_ipc") process.reaches_hosts_by_nvlink = true;
    if (!path || !is_one_of(family, {"rc", "dc", "ud", "srd", "gga", "tcp"})) continue;
    std::set<LoggedConnection>& connections = process.gpus[*gpu].connections;
    if (connections.size() < most_rows)
      connections.insert({.path = *path, .is_planned = true, .nic = std::string(name_before(device, ":/"))});
    process.libraries.insert("UCX");
  }
}

// For the tables of protocols that UCX prints with UCX_PROTO_INFO=y.
constexpr auto ucx_table_rules = std::to_array({
    fact("inter-node cfg#", ucx_table_for_other_hosts),
    fact("intra-node cfg#", ucx_table_for_this_host),
    fact("self cfg#", ucx_table_for_this_host),
    fact("from cuda*|", ucx_operation),
    fact("into cuda*|", ucx_operation),
    fact("from rocm*|", ucx_operation),
    fact("into rocm*|", ucx_operation),
    fact("..inf |", ucx_largest_messages),
    fact("backend ucx was instantiated", sets<&LoggedProcess::has_other_transport>),
});

constexpr std::string_view errno_is_above = "The ibv_reg line just before it has the reason.";
constexpr Causes ucx_without_cuda{job_without_gdr, env_disables_gdr, cuda_library_missing};
constexpr std::string_view cuda_modules =
    "UCX may lack its CUDA modules, or UCX_TLS may leave out cuda_copy. ucx_info -d lists what it has.";
constexpr Causes gpu_buffer_refused{peermem_not_loaded, memory_not_rdma_capable, gpu_unsupported, bar1_exhausted,
                                    vmm_registration_failed};
constexpr Causes host_buffer_refused{memlock_low, host_pin_failed, job_without_gdr};
constexpr std::string_view taken_for_host_memory =
    "UCX took the buffer for host memory. If it is a GPU's, UCX may lack its CUDA modules. The ibv_reg line just "
    "before has the reason.";

constexpr auto ucx_rules = std::to_array({
    survived(by_number("ibv_reg_dmabuf_mr(fd=-1) returned", register_dmabuf)),
    shows(Sign::dmabuf_supported, harmless("ucx  debug*: dmabuf is supported")),
    only_without(Sign::dmabuf_supported, notice("cuda gpudirect rdma is disabled", no_route,
                                                "UCX found no peer-memory module, and does not use dma-buf.")),
    // UCX tries much that may fail, and reports that only at these levels.
    harmless("ucx  debug"),
    harmless("ucx  trace"),
    only_by_number("(synd 0x* vend 0x", completion),
    only_by_number("send completion with error", completion),
    only_by_number("completion[*with error on", completion),
    peer_failure("ud endpoint*unhandled timeout error", lost_peer, peer_is_silent),
    peer_failure("ucx  error*endpoint timeout", lost_peer, peer_is_silent),
    by_number("mlx5dv_devx_obj_modify(503) failed", connect),

    failure("please set max locked memory", {memlock_low}),
    follow_on("failed to register address*(host)", host_buffer_refused, taken_for_host_memory),
    follow_on("failed to register address*mem_type bit 0x1", host_buffer_refused, taken_for_host_memory),
    follow_on("failed to register address*=gdr_copy", {bar1_exhausted, gpu_unsupported, gdrcopy_failed}),
    follow_on("failed to register address*on md[", gpu_buffer_refused, errno_is_above),
    follow_on("failed to register 0x*dmabuf", {peermem_not_loaded, memlock_low, registration_failed}, errno_is_above),
    failure("t enable gpudirect rdma", no_route),
    failure("dmabuf support requested but not found", no_export),
    failure("gdaki not supported, please add", {ibgda_not_enabled}),

    failure("transport*'cuda*not available, please use one or more", ucx_without_cuda, cuda_modules),
    notice("transport*'gdr_copy' is not available, please use one or more",
           {gdrdrv_not_loaded, gdrdrv_node_missing, gdrcopy_library_missing}),
    notice("ucx  warn  network device*not available, please use one or more of*(ib)", no_such_device,
           name_may_be_wrong),
    notice("ucx  warn  network device*not available, please use one or more of*(tcp)",
           {uverbs_node_missing, job_without_gdr, verbs_provider_missing, port_down, no_rdma_nic, env_disables_gdr},
           "UCX offers only TCP, so it sees no RDMA NIC at all. It may also be built without its verbs module."),
    notice("ucx  warn  network device*not available, please use", no_device,
           "UCX_NET_DEVICES names a NIC that UCX does not have here. UCX goes on with what is left."),
    failure("not available, please use one or more of", no_device,
            "UCX_NET_DEVICES or UCX_TLS names something that UCX does not have here."),
    failure("no usable transports/devices", no_device, "Nothing is left of what UCX_TLS and UCX_NET_DEVICES allow."),
    peer_failure(
        "ucx  error no * transport to ", {peer_unreachable, env_disables_gdr, uverbs_node_missing, port_down},
        "UCX has no transport in common with the peer. One of them may lack its NICs, or UCX_TLS may be too narrow."),
    failure("process_vm_readv*bad address", ucx_without_cuda, cuda_modules),
    notice("invalid permissions for mapped object", {job_without_gdr, scatter_to_cqe_on},
           "The CPU may have touched GPU memory, as it does where MPI or UCX is built without CUDA."),
    by_number("ucx  error*mlx5dv_devx_obj_create(qp*failed", make_queue),
    by_number("ucx  error*mlx5dv_devx_obj_create(cq*failed", make_queue),
    failure("failed to find a gid which matches", {roce_gid_missing}),
    failure("there is no valid pkey to use", {pkey_not_default}),
    failure("unable to find specified pkey", {pkey_not_default}),
    by_number("failed to create * qp*tx wr:", make_queue),
    failure("mlx5dv_devx_umem_reg(*fail", {memlock_low, host_pin_failed},
            "Queues count against the limit on locked memory, which may be too low."),
    failure("devx requested but not supported", {nic_unsupported, uverbs_node_denied}),
});

constexpr auto nixl_rules = std::to_array({
    failure("is detected as host by ucx", ucx_without_cuda, cuda_modules),
    failure("ucx cuda support was not found", ucx_without_cuda, cuda_modules),
    notice("provider does not support fi_hmem", {job_without_gdr, env_disables_gdr, driver_proprietary},
           "libfabric may be built without CUDA, or may have found no way to GPU memory."),
    follow_on("registration failed for the specified or all potential backends",
              {peermem_not_loaded, memory_not_rdma_capable, vmm_registration_failed, memlock_low, job_without_gdr}),
    follow_on("failed to register memory on rail",
              {peermem_not_loaded, vmm_registration_failed, memlock_low, driver_proprietary}),
    peer_failure("cq read failed on rail", {peer_unreachable, transfer_failed}, peer_is_silent),
    peer_failure("nixl_err_remote_disconnect", lost_peer, peer_is_silent),
    follow_on("nixl_err_backend",
              {peermem_not_loaded, job_without_gdr, memlock_low, vmm_registration_failed, peer_unreachable},
              "NIXL gives this for any failure of UCX or libfabric, whose own line should be before it."),
});

}  // namespace

}  // namespace gdr::rules

std::vector<gdr::RuleSet> gdr::ucx::log_rules() {
  return {{.title = "UCX",
           .rules = rules::ucx_rules,
           .proof = "ucx",
           .needs_proof = rules::is_own_choice,
           .library = "ucx"},
          {.title = "UCX", .rules = rules::ucx_table_rules},
          {.title = "NIXL",
           .rules = rules::nixl_rules,
           .proof = "ucx",
           .needs_proof = rules::is_own_choice,
           .library = "ucx"}};
}
