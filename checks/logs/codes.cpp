#include "gdr/codes.hpp"

namespace gdr {

std::span<const CodeEntry> log_codes() {
  using enum Code;
  static constexpr auto entries = std::to_array<CodeEntry>({
      {kernel_log_errors, "kernel-log-errors", "warn", "the kernel logged a fault of a device",
       "Since the last boot, the kernel has reported a fault of a GPU, a NIC or a PCIe bridge above one, and no other "
       "finding accounts for it. The device may work now and fail again under load.",
       "sudo gdr-doctor quotes the kernel's lines, and says when they came.",
       "# Before the next long job, drain the node and switch its power off and on. That also empties the log.\n"
       "# If the lines come back, update the device's firmware and driver, or send the lines to its vendor."},
      {shm_too_small, "shm-too-small", "explain only", "/dev/shm is too small for the job",
       "The job's processes on one node share memory through /dev/shm, which is only 64 MiB by default in a container. "
       "That is no fault of GPUDirect RDMA.",
       "df -h /dev/shm, inside the job's container, shows a small or full file system.",
       "# With Docker, add --shm-size=1g to docker run.\n"
       "# In Kubernetes, mount an emptyDir with medium: Memory at /dev/shm."},
      {front_end_nic, "front-end-nic", "warn or info", "a job sends through a front-end NIC",
       "The job sends through a NIC that is meant for storage or logins, or that runs at no more than half the rate of "
       "its other NICs. All ranks then wait for that one. For a node, it says that a library will choose such a NIC.",
       "gdr-doctor job shows each GPU's NIC and its rate, and gdr-doctor topo the rails.",
       "# Leave that NIC out of the job's list: NCCL_IB_HCA for NCCL, UCX_NET_DEVICES for UCX."},
  });
  return entries;
}

}  // namespace gdr
