#include "base/catalogue/subjects.hpp"

namespace gdr {

std::span<const CodeEntry> gpu_codes() {
  using enum Code;
  static constexpr auto entries = std::to_array<CodeEntry>({
      {no_gpu, "no-gpu", "fail", "no GPU on the PCI bus",
       "No NVIDIA GPU is on the PCI bus. Management VGA chips and NVSwitches do not count.",
       "lspci -d 10de: lists no 3D or VGA controller.",
       "# If this node should have GPUs, check their power and seating (in a VM: the pass-through).\n"
       "lspci -nn -d 10de:"},
      {gpu_vendor_unsupported, "gpu-vendor-unsupported", "unknown", "only GPUs of another vendor",
       "The node's GPUs are not NVIDIA's, and only those can be judged.", "lspci shows accelerators of another vendor.",
       "# Use that vendor's own tools, or perftest built with its support."},
      {device_count_low, "device-count-low", "fail", "fewer devices than expected",
       "There are fewer GPUs on the bus than --expect-gpus, or fewer active NICs than --expect-nics.",
       "Compare lspci and rdma link with a healthy node of the same kind.",
       "sudo dmesg | grep -iE 'xid|fallen off|pcieport|mlx5'\n"
       "# A device that has left the bus needs a power cycle; a port needs its cable and switch."},
      {device_missing, "device-missing", "fail", "a named device is not there",
       "--gpu or --nic names a device that this process does not see.", "The message lists the devices that are there.",
       "gdr-doctor topo\n# Correct --gpu or --nic to the names shown."},
      {gpu_error, "gpu-error", "fail", "a GPU reports a fatal error",
       "A GPU has fallen off the bus, or reports an error from which it does not recover, such as uncorrectable ECC.",
       "The kernel log has an Xid line for that GPU.",
       "sudo dmesg | grep -i xid\n# Drain the node and power-cycle it; replace the GPU if the error returns."},
      {driver_not_loaded, "driver-not-loaded", "fail", "the nvidia driver does not hold the GPU",
       "The nvidia module is not loaded, or the GPU is bound to another driver such as nouveau or vfio-pci.",
       "lspci -k -d 10de: shows the driver in use.", "sudo modprobe nvidia"},
      {driver_not_built, "driver-not-built", "fail", "no nvidia module for this kernel",
       "The nvidia module is neither loaded nor installed for the running kernel, as after a kernel update without a "
       "DKMS build.",
       "modinfo nvidia finds nothing; dkms status shows other kernels only.",
       "# Install the headers of the running kernel, then:\nsudo dkms autoinstall && sudo modprobe nvidia"},
      {driver_proprietary, "driver-proprietary", "route", "the proprietary driver has no dma-buf",
       "The loaded nvidia module is the proprietary one, which cannot export dma-buf. Peer memory works with it. The "
       "open module needs Turing or later and driver 515 or later.",
       "/proc/driver/nvidia/version lacks the words Open Kernel Module. modinfo describes only the file on disk.",
       "# Install NVIDIA's open kernel modules (package nvidia-open), and reboot."},
      {driver_disk_mismatch, "driver-disk-mismatch", "warn", "a reboot will change the driver",
       "The nvidia module on disk is not the loaded one, so the next reload or reboot changes the driver.",
       "modinfo nvidia and /proc/driver/nvidia/version disagree.",
       "# When the node is idle, reboot and check again:\nsudo reboot"},
      {cuda_library_missing, "cuda-library-missing", "fail", "libcuda.so.1 cannot be loaded",
       "The CUDA driver library cannot be loaded. It comes with the driver, not with the toolkit; a container gets it "
       "from the NVIDIA runtime.",
       "ldconfig -p | grep libcuda.so.1 prints nothing.",
       "# Install the driver's user-space libraries, or start the container with GPU support."},
      {cuda_library_stub, "cuda-library-stub", "fail", "libcuda.so.1 is the stub of the toolkit",
       "The toolkit's stub library, which is meant for linking only, comes before the driver's on the library path.",
       "CUDA gives error 34, and the library lies in a folder named stubs.",
       "export LD_LIBRARY_PATH=$(echo \"$LD_LIBRARY_PATH\" | tr : '\\n' | grep -v /stubs | paste -sd:)\n"
       "# Also remove any stubs folder from /etc/ld.so.conf.d, and run ldconfig."},
      {cuda_driver_mismatch, "cuda-driver-mismatch", "fail", "libcuda and the kernel module disagree",
       "libcuda and the loaded kernel module are of different versions: the packages were upgraded without a reboot, "
       "or "
       "an image brings its own library.",
       "CUDA gives error 803 or 804, and the suffix of libcuda.so.* differs from /proc/driver/nvidia/version.",
       "# After a driver upgrade, reboot. Otherwise take the other libcuda off the library path."},
      {fabric_manager_not_ready, "fabric-manager-not-ready", "fail", "CUDA waits for Fabric Manager",
       "CUDA says that the system is not ready. On NVSwitch nodes, Fabric Manager is not running or does not match the "
       "driver.",
       "CUDA gives error 802; systemctl status nvidia-fabricmanager says why.",
       "sudo systemctl enable --now nvidia-fabricmanager\n# Its version must equal the driver's. If it fails to "
       "start:\n"
       "journalctl -u nvidia-fabricmanager"},
      {cuda_init_failed, "cuda-init-failed", "fail", "CUDA does not start",
       "CUDA does not start, for a reason that has no code of its own. The report gives the driver's name for it.",
       "Any CUDA program fails alike; the kernel log has NVRM lines.",
       "sudo dmesg | grep NVRM\n# If nvidia_uvm or its device node is missing:\nsudo nvidia-modprobe -u -c 0"},
      {gpu_hidden, "gpu-hidden", "fail", "this process sees no GPU",
       "The node has GPUs and this process sees none: CUDA_VISIBLE_DEVICES, a container or a cgroup hides them.",
       "nvidia-smi -L works outside the job and lists nothing inside it, or CUDA_VISIBLE_DEVICES names no GPU.",
       "# Ask for GPUs: docker run --gpus all, an nvidia.com/gpu resource, or srun --gpus."},
      {gpu_busy, "gpu-busy", "unknown", "a GPU is in use and was not probed",
       "Someone is using the GPU, or it has no context or memory to give. That says nothing about GPUDirect RDMA.",
       "nvidia-smi lists compute processes.",
       "# Run again when it is idle, or take about 0.5 GiB from the running job for a moment:\ngdr-doctor "
       "--allow-busy"},
      {gpu_unsupported, "gpu-unsupported", "fail", "this GPU has no GPUDirect RDMA",
       "The GPU allows neither route. GeForce cards and DGX Spark do not support GPUDirect RDMA, whatever is loaded.",
       "The model name, and CUDA attribute 116 (GPU_DIRECT_RDMA_SUPPORTED) is 0.",
       "# No module or setting changes this. Use a data-centre or RTX professional GPU,\n"
       "# or let jobs copy through pinned host memory, as NCCL does by itself."},
      {vgpu_rdma_off, "vgpu-rdma-off", "fail", "the host has not enabled GDR for this vGPU",
       "The GPU is a vGPU whose host does not allow its memory to be pinned. Only some vGPU types support it.",
       "The model name ends in a profile such as -8C, and CUDA attribute 116 is 0.",
       "# Nothing in the guest can mend this. Ask the hypervisor's admin for a vGPU type with GPUDirect RDMA\n"
       "# and peer-to-peer enabled for this VM, or for the whole GPU by pass-through."},
      {bar1_small, "bar1-small", "warn", "BAR1 is too small for large buffers",
       "The GPU's BAR1 window is under 1 GiB. Every registered buffer is mapped through it, so small buffers work and "
       "large ones fail.",
       "nvidia-smi -q -d MEMORY shows the BAR1 total; a smaller buffer registers.",
       "# Enable Above 4G Decoding and Resizable BAR in the firmware, or keep registered buffers below BAR1."},
      {bar1_exhausted, "bar1-exhausted", "fail", "BAR1 is full, so nothing registers",
       "The GPU's BAR1 window is full. dma-buf then gives ENOMEM and peer memory gives EFAULT; neither means memlock "
       "or "
       "a missing module.",
       "nvidia-smi -q -d MEMORY shows no free BAR1; the kernel log says no space for BAR1 mappings.",
       "nvidia-smi -q -d MEMORY | grep -A3 BAR1\n# End the processes that hold it:\nsudo fuser -v /dev/nvidia*"},
      {reboot_breaks_gdr, "reboot-breaks-gdr", "warn; info", "the next boot may lose GPUDirect RDMA",
       "The next boot loses the driver or the only route.",
       "The newest kernel's folder in /lib/modules lacks the modules.",
       "# Before the next reboot, install the modules for the kernel that will boot."},
  });
  return entries;
}

}  // namespace gdr
