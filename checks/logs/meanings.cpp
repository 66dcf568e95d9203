// What a number means, by the operation that gave it.
#include "checks/logs/meanings.hpp"

#include <cerrno>

#include "base/errno_names.hpp"

namespace gdr::number_rows {
namespace {

using enum Code;
using enum Operation;

constexpr int any_other = NumberMeaning::any_other;
constexpr Meaning no_fault{};
constexpr std::string_view refused_by_firmware =
    "The NIC's firmware may have refused the registration, as it does when too much memory is registered.";
constexpr Causes unreachable_buffer{acs_redirect, iommu_translating, transfer_failed};
constexpr Causes silent_peer{peer_unreachable,  roce_gid_missing, port_down,
                             roce_mtu_mismatch, port_errors,      pkey_not_default};
constexpr Meaning refused_pair{{topology_refused},
                               "The NVIDIA driver gives errno 524 when it refuses a GPU and a NIC as a pair."};
constexpr Meaning unreachable_address{
    {peer_unreachable, roce_gid_missing, port_down},
    "The other NIC's address cannot be reached. A route may be missing, or the interface down. The GPU plays no part.",
    Weight::peer_error};

constexpr NumberMeaning failed_gpu(int number, Remedy remedy, std::string_view hint) {
  return {xid, number, {{gpu_error}, hint, Weight::error, remedy}};
}
constexpr NumberMeaning doubtful_gpu(int number, std::string_view hint) {
  return {xid, number, {{gpu_error}, hint, Weight::notice}};
}
constexpr NumberMeaning failed_job(int number, std::string_view hint) { return {xid, number, {{}, hint}}; }

constexpr auto all = std::to_array<NumberMeaning>({
    {register_host,
     any_other,
     {{memlock_low, host_pin_failed},
      "Host memory did not register, so the GPU plays no part. The limit on locked memory is the usual cause."}},

    {register_pointer,
     EFAULT,
     {{peermem_not_loaded, peermem_api_missing, memory_not_rdma_capable, gpu_unsupported, vgpu_rdma_off,
       vmm_registration_failed, bar1_exhausted, nic_unsupported},
      "The kernel could not use the buffer's address. With GPU memory, that usually means that no peer-memory module "
      "took it. On a node that has only dma-buf, the program must use that."}},
    {register_pointer,
     ENOMEM,
     {{memlock_low, host_pin_failed},
      "The memory could not be pinned. The limit on locked memory is the usual cause, but a kernel can also refuse "
      "whatever the limit."}},
    {register_pointer, EPERM, {{memlock_low}, "The memory could not be pinned. The limit on locked memory may be 0."}},
    {register_pointer, kernel_enotsupp, refused_pair},
    {register_pointer,
     EINVAL,
     {{registration_failed, vmm_registration_failed},
      "The registration was refused. Its flags or size may not suit the NIC, or the library may be too old for this "
      "memory."}},
    {register_pointer, EIO, {{registration_failed}, refused_by_firmware}},
    {register_pointer, EAGAIN, {{registration_failed}, refused_by_firmware}},
    {register_pointer,
     any_other,
     {{peermem_not_loaded, gpu_unsupported, memlock_low, peermem_api_missing, vmm_registration_failed, bar1_exhausted,
       registration_failed},
      "Memory did not register with the NIC. The line does not say enough to tell the causes apart."}},

    {register_dmabuf,
     EPROTONOSUPPORT,
     {{dmabuf_kernel_unsupported},
      "The host's RDMA modules give errno 93 when they do not know dma-buf, before they look at the GPU."}},
    {register_dmabuf,
     ENOTTY,
     {{dmabuf_kernel_unsupported}, "The kernel did not know the request, so it may be too old for dma-buf."}},
    {register_dmabuf,
     EOPNOTSUPP,
     {{dmabuf_nic_unsupported, nic_unsupported}, "The NIC's driver, or its part of libibverbs, may lack dma-buf."}},
    {register_dmabuf, kernel_enotsupp, refused_pair},
    {register_dmabuf,
     ENOMEM,
     {{bar1_exhausted, bar1_small, topology_refused},
      "The GPU driver could not map a dma-buf for the NIC. The limit on locked memory does not apply to dma-buf."}},
    {register_dmabuf, EBADF, no_fault},  // Libraries ask with fd -1 to learn whether the call exists.
    {register_dmabuf,
     any_other,
     {{registration_failed, vmm_registration_failed},
      "A dma-buf did not register. It may be shorter than the buffer, or not aligned."}},

    {register_data_direct,
     kernel_enotsupp,
     {{data_direct_blocked, topology_refused},
      "The NVIDIA driver refused Data Direct. The GPU and the NIC's Data Direct function may be in two IOMMU groups."}},
    {register_data_direct,
     ENOMEM,
     {{data_direct_blocked, bar1_exhausted},
      "The GPU driver could not map memory for Data Direct. Driver 570 says this of a GPU and a Data Direct function "
      "in two "
      "IOMMU groups."}},
    {register_data_direct,
     EPROTONOSUPPORT,
     {{dmabuf_kernel_unsupported, data_direct_blocked},
      "The host's RDMA modules may be too old for Data Direct. Plain dma-buf may still work."}},
    {register_data_direct, EBADF, no_fault},
    {register_data_direct,
     any_other,
     {{data_direct_blocked, registration_failed, dmabuf_nic_unsupported},
      "Memory did not register through Data Direct. The NIC may have no Data Direct function bound."}},

    {register_any,
     ENOMEM,
     {{memlock_low, bar1_exhausted, host_pin_failed},
      "There was no room to register memory. The limit on locked memory may be too low, or the GPU's BAR1 window "
      "full."}},

    {list_devices,
     ENOSYS,
     {{uverbs_not_loaded, no_rdma_nic},
      "The RDMA devices could not be listed. The RDMA modules may not be loaded, or a container may hide /sys."}},
    {list_devices,
     any_other,
     {{uverbs_not_loaded, uverbs_node_missing, verbs_provider_missing, no_rdma_nic},
      "The RDMA devices could not be listed."}},

    {open_device,
     EIO,
     {{kernel_log_errors, host_loopback_failed}, "The NIC did not open. It may have been reset or removed."}},
    {open_device,
     ENOENT,
     {{uverbs_node_denied, uverbs_node_missing},
      "The NIC did not open. libibverbs says this of a device file that is closed to the user, and of a missing one."}},
    {open_device,
     EACCES,
     {{uverbs_node_denied}, "The NIC did not open, most likely for the mode or owner of its device file."}},
    {open_device,
     EPERM,
     {{uverbs_node_denied},
      "The NIC did not open. A cgroup may withhold it, or it may be in another network namespace."}},
    {open_device,
     ENOMEM,
     {{memlock_low, host_pin_failed}, "The NIC did not open, perhaps because too little memory may be locked."}},
    {open_device,
     any_other,
     {{uverbs_node_denied, uverbs_node_missing, verbs_provider_missing}, "The NIC was listed, and did not open."}},

    {make_queue,
     EOPNOTSUPP,
     {{nccl_plugin_missing, nic_unsupported},
      "The NIC does not offer this kind of queue. EFA has no reliable connections, so programs must reach it through "
      "libfabric.",
      Weight::notice}},
    {make_queue,
     EINVAL,
     {{host_loopback_failed, verbs_provider_missing, memlock_low},
      "The NIC refused a queue. The program may ask for more than it offers, or libibverbs may not fit the kernel's "
      "driver."}},
    {make_queue,
     any_other,
     {{memlock_low, host_pin_failed, host_loopback_failed},
      "A queue could not be made. Queues count against the limit on locked memory, which may be too low."}},

    {connect,
     ETIMEDOUT,
     {{peer_unreachable, roce_gid_missing, port_down},
      "Nobody answered for the other NIC's address. The two may have no route between them, or the wrong GID may be in "
      "use. The GPU plays no part.",
      Weight::peer_error}},
    {connect, ENETUNREACH, unreachable_address},
    {connect, EHOSTUNREACH, unreachable_address},
    {connect,
     ENODEV,
     {{roce_gid_missing, port_down}, "The GID's network interface may be gone, or outside this container."}},
    {connect,
     ENODATA,
     {{roce_gid_missing},
      "The GID entry that the program chose is empty. Its index may be set wrongly, or the port may have lost its "
      "address."}},
    {connect,
     EINVAL,
     {{roce_gid_missing, pkey_not_default, link_layer_mismatch, port_down, peer_unreachable},
      "The connection's settings were refused. A GID or partition index may be out of range, or one end may use IPv4 "
      "and the other IPv6."}},
    {connect,
     any_other,
     {{roce_gid_missing, peer_unreachable, port_down, host_loopback_failed},
      "A connection could not be set up, so an address or a port may be wrong. The GPU plays no part."}},

    {pin,
     ENOTTY,
     {{gdrcopy_version_mismatch, gdrdrv_node_stale},
      "The gdrdrv module did not know GDRCopy's request, so the two may be of different releases."}},
    {pin, ENOMEM, {{bar1_exhausted, bar1_small}, "GPU memory could not be pinned. The GPU's BAR1 window may be full."}},
    {pin,
     any_other,
     {{gpu_unsupported, vgpu_rdma_off, vmm_registration_failed, cuda_driver_mismatch, gdrcopy_failed},
      "The GPU driver would not pin the memory. An address or length that is not aligned to 64 KiB does that too."}},

    {completion, 0, no_fault},
    {completion,
     1,
     {{roce_mtu_mismatch, transfer_failed},
      "A message did not fit its buffer. The two ends may differ in MTU, or disagree on the message's size."}},
    {completion,
     2,
     {{transfer_failed, kernel_log_errors},
      "The NIC refused a request. That may be a fault of the program, or of the NIC's firmware."}},
    {completion,
     4,
     {unreachable_buffer,
      "The NIC could not reach a buffer on this host. PCIe settings often block the way to the GPU; a buffer that was "
      "freed too early looks the same."}},
    {completion,
     5,
     {{transfer_failed},
      "The transfer was dropped because an earlier one failed, here or on the peer. Look for that error.",
      Weight::follow_on}},
    {completion,
     8,
     {{transfer_failed, acs_redirect, iommu_translating},
      "A peer's write could not reach a buffer on this host. The buffer may have been freed, or PCIe settings may "
      "block the way."}},
    {completion,
     9,
     {{roce_mtu_mismatch, transfer_failed},
      "The peer refused the request. The two ends may differ in MTU, or disagree on the message's size.",
      Weight::peer_error}},
    {completion,
     10,
     {{transfer_failed, roce_mtu_mismatch, acs_redirect, iommu_translating},
      "The peer refused access to its buffer. It may have freed the buffer or restarted, so look at the peer's log.",
      Weight::peer_error}},
    {completion,
     11,
     {unreachable_buffer,
      "The peer's NIC could not reach its own buffer, so look at the peer. PCIe settings there may block the way to "
      "the GPU.",
      Weight::peer_error}},
    {completion,
     12,
     {silent_peer,
      "The peer did not answer. Its process may have died first, a link may be down, or the two NICs may have no path "
      "between them.",
      Weight::peer_error}},
    {completion,
     13,
     {{transfer_failed, peer_unreachable},
      "The peer answered, and was not ready to receive. Its process may be stuck or overloaded.",
      Weight::peer_error}},
    {completion,
     15,
     {{peer_unreachable, transfer_failed},
      "The peer no longer has this connection. Its process may have died first.",
      Weight::peer_error}},
    {completion,
     16,
     {{peer_unreachable, transfer_failed},
      "The peer broke the transfer off. Its process may have died first.",
      Weight::peer_error}},
    {completion,
     20,
     {{peer_unreachable, port_down},
      "The peer did not answer. Its process may have died first; on EFA, the security group may not admit its own "
      "members.",
      Weight::peer_error}},
    {completion, any_other, {{transfer_failed}, "A transfer failed. The cause may be on either of its two hosts."}},

    {start_cuda,
     3,
     {{cuda_init_failed, driver_not_loaded},
      "CUDA did not start. A program that forks after it has used CUDA gets this too."}},
    {start_cuda, 34, {{cuda_library_stub}, "The program loaded the toolkit's stub in place of the driver's libcuda."}},
    {start_cuda,
     35,
     {{cuda_library_missing, cuda_driver_mismatch},
      "The driver's libcuda may be missing, or older than the program's CUDA."}},
    {start_cuda, 46, {{gpu_busy}, "Another process may hold the GPU in exclusive mode."}},
    {start_cuda, 100, {{gpu_hidden, driver_not_loaded, no_gpu}, "CUDA sees no GPU."}},
    {start_cuda, 214, {{gpu_error}, "The GPU's memory had an error that could not be corrected."}},
    {start_cuda,
     802,
     {{fabric_manager_not_ready}, "CUDA says that the system is not ready. It usually waits for Fabric Manager."}},
    {start_cuda, 803, {{cuda_driver_mismatch}, "libcuda and the kernel's driver may be of different releases."}},
    {start_cuda,
     804,
     {{cuda_driver_mismatch}, "A forward-compatibility libcuda was loaded, and this GPU does not allow one."}},
    {start_cuda,
     999,
     {{cuda_init_failed, gpu_error},
      "CUDA gives no reason. The nvidia_uvm module may be missing, or the GPU may have failed."}},

    failed_gpu(46, Remedy::reset, "The GPU stopped processing."),
    failed_gpu(48, Remedy::reset, "The GPU's memory had an error that could not be corrected."),
    failed_gpu(62, Remedy::reset, "A controller inside the GPU stopped."),
    failed_gpu(64, Remedy::reset, "The GPU could not retire a bad part of its memory."),
    failed_gpu(74, Remedy::none, "One of the GPU's NVLinks failed."),
    failed_gpu(79, Remedy::reboot,
               "The GPU has fallen off the PCIe bus. Power, heat or a badly seated card may be why."),
    failed_gpu(95, Remedy::reset, "The GPU's memory had an error that reached all its programs."),
    failed_gpu(110, Remedy::reset, "The GPU reported a security fault."),
    failed_gpu(119, Remedy::reset, "The GPU's firmware stopped answering."),
    failed_gpu(120, Remedy::reset, "The GPU's firmware crashed."),
    failed_gpu(136, Remedy::reset, "One of the GPU's links did not come up."),
    failed_gpu(140, Remedy::reset, "The GPU could not recover from an error in its memory."),
    failed_gpu(143, Remedy::reset, "The GPU did not start."),
    failed_gpu(155, Remedy::reset, "One of the GPU's NVLinks was taken down."),
    failed_gpu(156, Remedy::reset, "The GPU must retire a faulty part of itself."),
    failed_gpu(158, Remedy::reset, "An operation inside the GPU never ended."),
    doubtful_gpu(63, "The GPU will retire a bad part of its memory at its next reset."),
    doubtful_gpu(92, "The GPU corrects many errors in its memory."),
    {xid,
     94,
     {{gpu_error}, "The GPU's memory had an error that ended one program. Others can go on.", Weight::follow_on}},
    failed_job(13, "A program's GPU code did something illegal, such as a read out of bounds."),
    failed_job(31, "A program's GPU code used an address that is not mapped."),
    failed_job(43, "The GPU stopped a program that had a fault of its own."),
    {xid, 45, no_fault},  // The driver cleans up after a program that was killed.
    doubtful_gpu(any_other,
                 "The GPU driver reported an event. NVIDIA's list of Xid numbers says whether the GPU or the program "
                 "is at fault."),
});

}  // namespace
}  // namespace gdr::number_rows

namespace gdr {
namespace {

const Meaning* row_for(Operation operation, int number) {
  for (const NumberMeaning& row : number_rows::all) {
    if (row.operation == operation && row.number == number) return &row.meaning;
  }
  return nullptr;
}

// The two ways to register give different numbers, so the number mostly tells which it was.
const Meaning* exact_meaning(Operation operation, int number) {
  if (operation != Operation::register_any) return row_for(operation, number);
  for (const Operation call : {Operation::register_any, Operation::register_pointer, Operation::register_dmabuf}) {
    const Meaning* meaning = row_for(call, number);
    if (meaning && !meaning->causes.empty()) return meaning;
  }
  return nullptr;
}

}  // namespace

std::span<const NumberMeaning> number_meanings() { return number_rows::all; }

const Meaning* meaning_of(Operation operation, std::optional<int> number) {
  const Meaning* meaning = exact_meaning(operation, number.value_or(NumberMeaning::any_other));
  return meaning ? meaning : exact_meaning(operation, NumberMeaning::any_other);
}

std::optional<Code> likeliest_cause(Operation operation, int number) {
  const Meaning* meaning = number == NumberMeaning::any_other ? nullptr : exact_meaning(operation, number);
  if (!meaning || meaning->causes.empty()) return std::nullopt;
  return meaning->causes.likeliest();
}

}  // namespace gdr
