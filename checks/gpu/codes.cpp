#include "gdr/codes.hpp"

namespace gdr {

std::span<const CodeEntry> gpu_codes() {
  using enum Code;
  static constexpr auto entries = std::to_array<CodeEntry>({
      {no_gpu, "no-gpu", "fail", "no GPU on the PCI bus",
       "No NVIDIA GPU is on the PCI bus. Management VGA chips and NVSwitches do not count.",
       "lspci -d 10de: lists no 3D or VGA controller.",
       "# If this node should have GPUs, reseat them and their power cables. In a VM, ask the host's admin to pass "
       "them through.\n"
       "lspci -nn -d 10de:"},
      {gpu_vendor_unsupported, "gpu-vendor-unsupported", "unknown", "only GPUs of another vendor",
       "The node's GPUs are not NVIDIA's, so no GPU memory is moved. For AMD's, the NICs and the PCIe paths to them "
       "are still judged.",
       "lspci shows accelerators of another vendor.",
       "# Use that vendor's own tools, or perftest built with its support."},
      {device_count_low, "device-count-low", "fail", "fewer devices than expected",
       "A GPU is missing from its board, or a NIC from beside its GPU. Or there are fewer than --expect-gpus, "
       "--expect-rails or --expect-nics ask for.",
       "Compare lspci and rdma link with a healthy node of the same kind.",
       "# For a device that has left the bus, drain the node and turn its power off and on.\n"
       "# For a port that is down, reseat or replace the cable."},
      {device_missing, "device-missing", "fail", "a named device is not there",
       "--gpu or --nic names a device that this process does not see.", "The message lists the devices that are there.",
       "gdr-doctor topo\n"
       "# Correct --gpu or --nic to the names shown."},
      {gpu_error, "gpu-error", "fail", "a GPU reports a fatal error",
       "A GPU has fallen off the bus, or reports an error from which it does not recover, such as an uncorrectable "
       "memory error.",
       "The kernel log has an Xid line for that GPU.",
       "# Drain the node and turn its power off and on. Replace the GPU if the error returns."},
      {driver_not_loaded, "driver-not-loaded", "fail", "the nvidia driver does not hold the GPU",
       "The nvidia module is not loaded, or the GPU is bound to another driver such as nouveau or vfio-pci.",
       "lspci -k -d 10de: shows the driver in use.", "sudo modprobe nvidia"},
      {driver_not_built, "driver-not-built", "fail", "no nvidia module for this kernel",
       "The nvidia module is neither loaded nor installed for the running kernel. That happens when a kernel update "
       "builds no new one.",
       "modinfo nvidia finds nothing; dkms status shows other kernels only.",
       "# Install the headers of the running kernel, then:\n"
       "sudo dkms autoinstall && sudo modprobe nvidia"},
      {driver_proprietary, "driver-proprietary", "route", "the proprietary driver has no dma-buf",
       "The loaded nvidia module is the proprietary one, which cannot export dma-buf. Peer memory works with it. The "
       "open module needs a Turing or later GPU, and driver 515 or later.",
       "/proc/driver/nvidia/version lacks the words Open Kernel Module. modinfo describes only the file on disk.",
       "# Drain the node, switch to the open kernel modules of the same driver branch, and reboot. Fabric Manager "
       "must keep the driver's exact version. A run of gdr-doctor prints the command for this distribution."},
      {driver_disk_mismatch, "driver-disk-mismatch", "warn", "a reboot will change the driver",
       "The nvidia module on disk is not the loaded one, so the next reload or reboot changes the driver.",
       "modinfo nvidia and /proc/driver/nvidia/version disagree.",
       "# Before you reboot, reinstall the driver that you want, unless it is the one on disk:\n"
       "modinfo nvidia | grep -E '^(version|license):'"},
      {cuda_library_missing, "cuda-library-missing", "fail", "libcuda.so.1 cannot be loaded",
       "The CUDA driver library cannot be loaded. It comes with the driver, not with the CUDA Toolkit. A container "
       "gets it from the NVIDIA runtime.",
       "ldconfig -p | grep libcuda.so.1 prints nothing.",
       "# Install the driver's libraries at the loaded module's version, or start the container with GPU support."},
      {cuda_library_stub, "cuda-library-stub", "fail", "libcuda.so.1 is the stub of the toolkit",
       "The CUDA Toolkit's stub library, which is meant for linking only, comes before the driver's on the library "
       "path.",
       "CUDA gives error 34, and the library lies in a folder named stubs.",
       "export LD_LIBRARY_PATH=$(echo \"$LD_LIBRARY_PATH\" | tr : '\\n' | grep -v /stubs | paste -sd:)\n"
       "# Also remove any stubs folder from /etc/ld.so.conf.d, and run ldconfig."},
      {cuda_driver_mismatch, "cuda-driver-mismatch", "fail", "libcuda and the kernel module disagree",
       "libcuda and the loaded kernel module are of different versions: the packages were upgraded without a reboot, "
       "or an image brings its own library.",
       "CUDA gives error 803 or 804, and the suffix of libcuda.so.* differs from /proc/driver/nvidia/version.",
       "# After a driver upgrade, reboot. Otherwise take the other libcuda off the library path."},
      {fabric_manager_not_ready, "fabric-manager-not-ready", "fail", "CUDA waits for Fabric Manager",
       "CUDA says that the system is not ready. On a node with NVSwitches, Fabric Manager is not running or does not "
       "match the driver. On an NVL72 rack it runs on the switch trays instead. In a confidential VM, the GPU waits "
       "until it is attested and set ready.",
       "CUDA gives error 802; systemctl status nvidia-fabricmanager says why.",
       "# On a node with NVSwitches of its own, start the service. If it starts, keep it for the next boot:\n"
       "sudo systemctl start nvidia-fabricmanager && sudo systemctl enable nvidia-fabricmanager\n"
       "# Its version must equal the driver's. If it fails, this says why:\n"
       "journalctl --no-pager -n 20 -u nvidia-fabricmanager"},
      {cuda_init_failed, "cuda-init-failed", "fail", "CUDA does not start",
       "CUDA does not start, for a reason that has no code of its own. The report gives the driver's name for it.",
       "Any CUDA program fails alike; the kernel log has NVRM lines.",
       "# The module nvidia_uvm or its device node may be missing. This loads the one and makes the other:\n"
       "sudo nvidia-modprobe -u -c 0"},
      {gpu_hidden, "gpu-hidden", "fail", "this process sees no GPU",
       "The node has GPUs and this process sees none: CUDA_VISIBLE_DEVICES, a container or a cgroup hides them.",
       "nvidia-smi -L works outside the job and lists nothing inside it, or CUDA_VISIBLE_DEVICES names no GPU.",
       "# Ask for GPUs: docker run --gpus all, an nvidia.com/gpu resource, or srun --gpus."},
      {gpu_busy, "gpu-busy", "unknown", "a GPU is in use and was not probed",
       "Someone is using the GPU, it has no memory to give, or CUDA's Multi-Process Service (MPS) refused this "
       "process. That says nothing about GPUDirect RDMA.",
       "nvidia-smi lists compute processes, or shows used memory.",
       "# Run again when it is idle. Or take about 0.5 GiB from it for a moment, which can end a job that needs it "
       "all:\n"
       "#   gdr-doctor --allow-busy"},
      {gpu_unsupported, "gpu-unsupported", "fail", "this GPU has no GPUDirect RDMA",
       "The GPU does not let a NIC reach its memory. GeForce cards and DGX Spark do not support GPUDirect RDMA, "
       "whatever is loaded.",
       "The model name, and CUDA attribute 116 (GPU_DIRECT_RDMA_SUPPORTED) is 0.",
       "# No module or setting changes this. Use a data-centre or RTX professional GPU, or let jobs copy through "
       "host memory, as NCCL does by itself."},
      {vgpu_rdma_off, "vgpu-rdma-off", "fail", "the host has not enabled GDR for this vGPU",
       "The GPU is a vGPU whose host does not let NICs reach its memory. Only some vGPU types support that.",
       "The model name ends in a profile such as -8C, and CUDA attribute 116 is 0.",
       "# Nothing in the guest can fix this. Ask the hypervisor's admin for a vGPU type with GPUDirect RDMA and "
       "peer-to-peer enabled for this VM, or for the whole GPU by pass-through."},
      {bar1_small, "bar1-small", "warn", "BAR1 is too small for large buffers",
       "BAR1, the window through which NICs reach GPU memory, is under 1 GiB. Every registered buffer must fit in "
       "it, so small buffers work and large ones fail.",
       "nvidia-smi -q -d MEMORY shows the BAR1 total; a smaller buffer registers.",
       "# At the next reboot, enable Above 4G Decoding and Resizable BAR in the firmware. Or keep registered buffers "
       "smaller than BAR1."},
      {bar1_exhausted, "bar1-exhausted", "fail", "BAR1 is full, so nothing registers",
       "BAR1, the window through which NICs reach GPU memory, is full. dma-buf then gives ENOMEM and peer memory "
       "gives EFAULT; neither means the memlock limit or a missing module.",
       "nvidia-smi -q -d MEMORY shows no free BAR1; the kernel log says no space for BAR1 mappings.",
       "nvidia-smi -q -d MEMORY | grep -A3 BAR1\n"
       "# Find the processes that hold it, and end those that are left over:\n"
       "sudo fuser -v /dev/nvidia*"},
      {reboot_breaks_gdr, "reboot-breaks-gdr", "warn or info", "the next boot loses GPUDirect RDMA",
       "The next boot loses the driver or the only route: a later kernel is installed without the modules, or the "
       "driver on disk lacks the route in use. It is a note where that is only possible, as when no file loads "
       "nvidia-peermem at boot and a service may.",
       "modinfo -k RELEASE nvidia finds nothing for the latest kernel in /lib/modules, or modinfo nvidia shows "
       "another license.",
       "# Before you reboot, build or install the modules for the kernel that will start. This shows what DKMS has "
       "built:\n"
       "dkms status"},
  });
  return entries;
}

}  // namespace gdr
