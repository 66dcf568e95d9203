#include "gdr/codes.hpp"

namespace gdr {

std::span<const CodeEntry> route_codes() {
  using enum Code;
  static constexpr auto entries = std::to_array<CodeEntry>({
      {peermem_not_loaded, "peermem-not-loaded", "route", "the peer-memory module is not loaded",
       "No peer-memory module is loaded, so ibv_reg_mr on a GPU pointer gives EFAULT. Programs that use dma-buf do "
       "not need one.",
       "lsmod lacks nvidia_peermem, and modinfo nvidia-peermem finds it.",
       "sudo modprobe nvidia-peermem && echo nvidia-peermem | sudo tee /etc/modules-load.d/gdr-nvidia-peermem.conf"},
      {peermem_not_installed, "peermem-not-installed", "route", "no peer-memory module is installed",
       "The running kernel has no peer-memory module. nvidia-peermem comes with NVIDIA drivers from 470 on, and some "
       "images leave it out.",
       "modinfo nvidia-peermem finds nothing.",
       "# Reinstall the NVIDIA driver's kernel modules at the same version, with nvidia-peermem, then:\n"
       "sudo modprobe nvidia-peermem && echo nvidia-peermem | sudo tee /etc/modules-load.d/gdr-nvidia-peermem.conf"},
      {peermem_api_missing, "peermem-api-missing", "route", "the RDMA modules have no peer-memory interface",
       "The kernel's RDMA modules have no peer-memory interface, so nvidia-peermem cannot load. Upstream Linux lacks "
       "it. Mellanox's OFED and some Ubuntu kernels add it.",
       "grep ib_register_peer_memory_client /proc/kallsyms prints nothing.",
       "# For ConnectX NICs, install DOCA-OFED (on Ubuntu, the linux-nvidia kernel will do), rebuild the NVIDIA "
       "modules, and reboot. Other makers' NICs need dma-buf instead: OFED removes their RDMA drivers."},
      {peermem_needs_rebuild, "peermem-needs-rebuild", "route", "nvidia-peermem must be rebuilt",
       "nvidia-peermem was built before OFED was installed and is an empty stub, or was built for other RDMA "
       "modules. modprobe gives Invalid argument.",
       "The interface is in /proc/kallsyms. A stub logs nothing and depends on no ib_ module; a stale build logs "
       "disagrees about version of symbol.",
       "# Rebuild the NVIDIA modules in place. If the build fails, this kernel is left without them, so see that its "
       "headers are installed. dkms status gives the name and version:\n"
       "#   sudo dkms build --force NAME/VERSION && sudo dkms install --force NAME/VERSION\n"
       "sudo modprobe nvidia-peermem && echo nvidia-peermem | sudo tee /etc/modules-load.d/gdr-nvidia-peermem.conf"},
      {peermem_legacy, "peermem-legacy", "warn", "the retired nv_peer_mem is in use",
       "The retired nv_peer_mem module is loaded. nvidia-peermem replaces it from driver 470 on, and the two cannot "
       "share a node.",
       "lsmod lists nv_peer_mem.",
       "# With driver 470 or later, swap them on a drained node. If nvidia-peermem does not load, load the old one "
       "again:\n"
       "#   sudo rmmod nv_peer_mem && sudo modprobe nvidia-peermem\n"
       "# Then remove the nvidia-peer-memory package, and name nvidia-peermem in /etc/modules-load.d."},
      {dmabuf_export_unsupported, "dmabuf-export-unsupported", "route", "the GPU driver will not export dma-buf",
       "The GPU driver will not export a dma-buf although it is not the proprietary one: CUDA before 11.7, a vGPU "
       "before driver 580, protected memory, SLI or POWER.",
       "CUDA attribute 124 (DMA_BUF_SUPPORTED) is 0, or cuMemGetHandleForAddressRange fails.",
       "# If the driver is old, update to a current open one and reboot. SLI and confidential computing rule dma-buf "
       "out."},
      {dmabuf_library_too_old, "dmabuf-library-too-old", "route", "libibverbs is too old for dma-buf",
       "libibverbs is older than rdma-core 34 and has no ibv_reg_dmabuf_mr.",
       "The library's file name ends in a version below 1.12.",
       "# Install rdma-core 34 or later where the job runs (Ubuntu 22.04, Debian 12, RHEL 8.5 and later have it)."},
      {dmabuf_kernel_unsupported, "dmabuf-kernel-unsupported", "route", "the loaded ib_uverbs has no dma-buf",
       "Errno 93: the loaded kernel module ib_uverbs cannot register a dma-buf. Linux can from 5.12 and OFED from "
       "5.5. OFED replaces the module, so the kernel's release proves nothing. The GPU driver, ACS and "
       "MLX5_SCATTER_TO_CQE play no part.",
       "grep ib_umem_dmabuf_get /proc/kallsyms prints nothing on the host.",
       "# Replace the host's ib_uverbs: if it comes from OFED, with OFED 5.5 or later; otherwise with Linux 5.12 or "
       "later. Then reboot."},
      {dmabuf_nic_unsupported, "dmabuf-nic-unsupported", "route", "the NIC driver has no dma-buf",
       "Errno 95: the NIC's library or kernel driver cannot register a dma-buf. mlx5 lacks it when built without "
       "on-demand paging, or as OFED on a kernel before 5.12.",
       "ibv_reg_dmabuf_mr gives 95 even for fd -1.",
       "grep INFINIBAND_ON_DEMAND_PAGING /boot/config-$(uname -r)\n"
       "# Use a kernel of 5.12 or later with that option, a current rdma-core, and a NIC that supports dma-buf."},
  });
  return entries;
}

}  // namespace gdr
