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
  });
  return entries;
}

}  // namespace gdr
