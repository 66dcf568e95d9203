#include "base/catalogue/subjects.hpp"

namespace gdr {

std::span<const CodeEntry> proof_codes() {
  using enum Code;
  static constexpr auto entries = std::to_array<CodeEntry>({
      {host_loopback_failed, "host-loopback-failed", "unknown", "loopback fails on host memory too",
       "The NIC cannot move host memory to itself. That is no fault of the GPU, and leaves GPUDirect RDMA unproven.",
       "ib_write_bw without --use_cuda fails too.",
       "ibv_devinfo\nsudo dmesg | grep -iE 'mlx|infiniband'\n# Check the port's address, MTU and partition key."},
      {host_pin_failed, "host-pin-failed", "unknown", "the kernel will not pin host memory",
       "The kernel will not pin host memory, and the memlock limit is not why.",
       "Registration of host memory fails with an unlimited memlock limit too.",
       "# Free some host memory, and run again."},
      {topology_refused, "topology-refused", "route", "the GPU driver refuses this pair",
       "Errno 524: the NVIDIA driver, from 580 on, refuses peer traffic between this GPU and this NIC. By default it "
       "does so on Arm hosts where the two share no bridge.",
       "The kernel log says dma-buf attach failed, or nv_dma_map -- error -524.",
       "# Use a NIC on the GPU's own switch. If the platform is known to carry this traffic, override and reboot:\n"
       "echo 'options nvidia NVreg_GrdmaPciTopoCheckOverride=1' | sudo tee /etc/modprobe.d/nvidia-grdma.conf"},
      {registration_failed, "registration-failed", "route", "GPU memory does not register",
       "Host memory registers and GPU memory does not, on a route that is set up, and no other code explains it.",
       "The kernel log has NVRM, nvidia-peermem or mlx5 lines from that moment.",
       "sudo dmesg | grep -iE 'NVRM|peermem|mlx5' | tail"},
      {transfer_failed, "transfer-failed", "route", "GPU memory registers, and the transfer fails",
       "GPU memory registers and host memory moves, but the transfer to or from the GPU fails or never completes, and "
       "no "
       "visible setting explains it.",
       "The completion status is 4 (vendor 0x51) or 11; the kernel log may have IOMMU or AER lines.",
       "sudo dmesg | grep -iE 'DMAR|AMD-Vi|smmu|AER' | tail"},
      {data_corrupt, "data-corrupt", "fail", "the transfer delivered wrong bytes",
       "Every call succeeded and the bytes differ. PCIe writes get no reply, so dropped ones go unnoticed and jobs "
       "compute on wrong data.",
       "The kernel log may have IOMMU faults or AER errors.",
       "# Keep jobs off this node. Check ACS and the IOMMU (gdr-doctor -v), then the hardware:\n"
       "sudo dmesg | grep -iE 'DMAR|AMD-Vi|smmu|AER|xid' | tail"},
      {vmm_registration_failed, "vmm-registration-failed", "warn", "cuMemCreate memory does not register",
       "Plain allocations register and those from cuMemCreate do not. PyTorch's expandable segments, NCCL's own "
       "buffers "
       "and NVSHMEM's heap are of that kind.",
       "The job works with expandable_segments:False.",
       "export PYTORCH_CUDA_ALLOC_CONF=expandable_segments:False NCCL_CUMEM_ENABLE=0\n"
       "# Or move to a current open driver, and have the program register by dma-buf."},
  });
  return entries;
}

}  // namespace gdr
