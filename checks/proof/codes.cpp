#include "gdr/codes.hpp"

namespace gdr {

std::span<const CodeEntry> proof_codes() {
  using enum Code;
  static constexpr auto entries = std::to_array<CodeEntry>({
      {host_loopback_failed, "host-loopback-failed", "unknown or fail", "a NIC cannot move even host memory",
       "The NIC cannot move host memory to itself. That is no fault of the GPU, and leaves GPUDirect RDMA unproven. "
       "It fails the node where another NIC of the same model and role passes the same test.",
       "ib_write_bw without --use_cuda fails too.",
       "ibv_devinfo\n"
       "# Give the port the address, MTU and partition key that jobs need. If it has them, update the NIC's firmware."},
      {host_pin_failed, "host-pin-failed", "unknown", "the kernel will not pin host memory",
       "The kernel will not pin host memory for the NIC, and the memlock limit is not why. Memory may be short, or "
       "too much of it may be of a kind that cannot be pinned (CMA), as with kexec handover in Linux 7.0.",
       "Registering host memory gives ENOMEM although ulimit -l is unlimited.",
       "grep -E 'MemAvailable|CmaTotal|CmaFree' /proc/meminfo\n"
       "# If little is available, end what holds it. If CmaFree is above CmaTotal, boot with kho=off."},
      {topology_refused, "topology-refused", "route", "the GPU driver refuses this pair",
       "Errno 524: the NVIDIA driver, from 580 on, refuses direct traffic between this GPU and this NIC. By default "
       "it does so on Arm hosts where the two share no bridge.",
       "The kernel log says dma-buf attach failed, or nv_dma_map -- error -524.",
       "# Use a NIC on the GPU's own switch. Only if the server's maker says that it carries this traffic, override "
       "the driver and reboot. On other servers that can lose data:\n"
       "#   echo 'options nvidia NVreg_GrdmaPciTopoCheckOverride=1' | sudo tee /etc/modprobe.d/gdr-topology.conf"},
      {registration_failed, "registration-failed", "route", "GPU memory does not register",
       "Host memory registers and GPU memory does not, on a route that is set up, and no other code explains it.",
       "The kernel log has NVRM, nvidia-peermem or mlx5 lines from that moment.",
       "# See whether BAR1, the window through which NICs reach GPU memory, has room:\n"
       "nvidia-smi -q -d MEMORY | grep -A3 BAR1\n"
       "# As root on the host, gdr-doctor also quotes the kernel log. If it shows nothing, update the driver and the "
       "NIC's "
       "firmware to those of a node that works."},
      {transfer_failed, "transfer-failed", "route", "GPU memory registers, and the transfer fails",
       "GPU memory registers and host memory moves, but the transfer to or from the GPU fails or never completes, "
       "and no visible setting explains it.",
       "The completion status is 4 (vendor 0x51) or 11; the kernel log may have IOMMU or AER lines.",
       "# Run gdr-doctor as root on the host, which also reads ACS and the kernel log. If that shows nothing, "
       "set the firmware and its settings to those of a node that works. This draws the path:\n"
       "gdr-doctor topo"},
      {data_corrupt, "data-corrupt", "fail", "the transfer delivered wrong bytes",
       "Every call succeeded and the bytes differ. PCIe writes get no reply, so dropped ones go unnoticed and jobs "
       "compute on wrong data.",
       "The kernel log may have IOMMU faults or AER errors.",
       "# Keep jobs off this node. Rule out ACS and the IOMMU on the path, then ask the server's vendor to test the "
       "NIC, the GPU and their "
       "slots. This draws the path:\n"
       "sudo gdr-doctor topo"},
      {vmm_registration_failed, "vmm-registration-failed", "warn", "cuMemCreate memory does not reach the NIC",
       "Plain GPU memory works with the NIC, and memory from cuMemCreate does not. PyTorch's expandable segments, "
       "NCCL's own buffers and NVSHMEM's heap are of that kind.",
       "The job works with expandable_segments:False.",
       "# Move to a current open driver, and have the program register by dma-buf. Until then, jobs can avoid such "
       "memory, at the cost of NVLink between nodes and of any other allocator options:\n"
       "#   export PYTORCH_CUDA_ALLOC_CONF=expandable_segments:False NCCL_CUMEM_ENABLE=0"},
      {memory_not_rdma_capable, "memory-not-rdma-capable", "job only", "this GPU memory is not meant for RDMA",
       "The program's allocator made GPU memory with cuMemCreate, and did not ask for memory that a NIC may use.",
       "gdr-doctor job shows the call that failed, while gdr-doctor passes on the node.",
       "# The allocator must set gpuDirectRDMACapable. Update it, or turn it off for the buffers that the NIC uses.\n"
       "# For PyTorch, if the job sets no other allocator option:\n"
       "#   export PYTORCH_CUDA_ALLOC_CONF=expandable_segments:False"},
      {probe_timeout, "probe-timeout", "unknown", "a driver call or file read did not return",
       "A driver call or a file read did not return in time. The report names it, and keeps what was proven before.",
       "nvidia-smi or ibv_devinfo hangs too; the kernel log may show a blocked task.",
       "# If the driver is only slow to start, turn on persistence mode or allow more time:\n"
       "gdr-doctor --timeout 60\n"
       "# If that hangs too, so will jobs: drain the node and reboot it."},
      {probe_crashed, "probe-crashed", "unknown", "a probe crashed",
       "One of this tool's test processes crashed inside a library's call. The report names the call.",
       "The kernel log has a segfault line with the library's name.",
       "# Reinstall the library, its providers and its kernel module from one release."},
      {probe_in_progress, "probe-in-progress", "unknown", "another run is probing the GPU",
       "Another run held the GPU's lock for as long as this one could wait, or its killed worker has not left the "
       "driver yet.",
       "pgrep -a gdr-doctor.",
       "pgrep -a gdr-doctor\n"
       "# Run again when it has ended."},
      {not_observed, "not-observed", "unknown", "something could not be seen",
       "Something that the verdict depends on is missing from the tree, is unreadable or too large, or is a MIG "
       "instance that cannot be probed; or gdr-doctor itself could not finish. The message says which.",
       "The evidence gives the path.",
       "# Run on the node itself, or take a capture there:\n"
       "sudo gdr-doctor capture -o node.json"},
      {probe_stuck, "probe-stuck", "fail", "an earlier probe is stuck in the driver",
       "A worker that an earlier run killed is still inside the driver after 60 seconds. A job would hang there too.",
       "ps shows a gdr-doctor process in state D.",
       "ps -o pid,stat,wchan:30,etime -C gdr-doctor\n"
       "# Only a reboot frees it. Drain the node first."},
  });
  return entries;
}

}  // namespace gdr
