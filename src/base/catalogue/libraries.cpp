#include "base/catalogue/subjects.hpp"

namespace gdr {

std::span<const CodeEntry> library_codes() {
  using enum Code;
  static constexpr auto entries = std::to_array<CodeEntry>({
      {gdrdrv_not_loaded, "gdrdrv-not-loaded", "info", "GDRCopy is not set up",
       "The gdrdrv module is not loaded. GDRCopy lets the CPU map GPU memory for small messages; GPUDirect RDMA does "
       "not "
       "need it.",
       "lsmod lacks gdrdrv.",
       "# Install GDRCopy's module; its service loads it and makes the device node:\nsudo systemctl enable --now "
       "gdrdrv"},
      {gdrcopy_library_missing, "gdrcopy-library-missing", "info", "libgdrapi cannot be found",
       "libgdrapi.so.2 is not on the library path, so MPI and UCX cannot use GDRCopy even where gdrdrv is fine.",
       "ldconfig -p | grep libgdrapi prints nothing.",
       "# Install GDRCopy's library (libgdrapi or gdrcopy), or add its folder to LD_LIBRARY_PATH."},
      {gdrdrv_node_missing, "gdrdrv-node-missing", "warn", "/dev/gdrdrv is missing",
       "gdrdrv is loaded and /dev/gdrdrv is absent. The module makes no node by itself, and a container must be given "
       "it.",
       "ls -l /dev/gdrdrv fails while lsmod lists gdrdrv.",
       "sudo mknod -m 666 /dev/gdrdrv c $(awk '$2 == \"gdrdrv\" {print $1}' /proc/devices) 0"},
      {gdrdrv_node_denied, "gdrdrv-node-denied", "warn", "/dev/gdrdrv is closed to the user",
       "/dev/gdrdrv is closed to this user or, when root asks, to all others.", "ls -l /dev/gdrdrv.",
       "sudo chmod 0666 /dev/gdrdrv"},
      {gdrdrv_node_stale, "gdrdrv-node-stale", "warn", "/dev/gdrdrv has the wrong major number",
       "/dev/gdrdrv has the major number of an earlier load, and leads nowhere or to another driver.",
       "ls -l /dev/gdrdrv and /proc/devices disagree.",
       "sudo rm /dev/gdrdrv\nsudo mknod -m 666 /dev/gdrdrv c $(awk '$2 == \"gdrdrv\" {print $1}' /proc/devices) 0"},
      {gdrcopy_version_mismatch, "gdrcopy-version-mismatch", "in logs only", "GDRCopy is too old for the program",
       "gdrdrv or libgdrapi is older than the program needs, or gdrdrv was built against another NVIDIA driver. The "
       "two "
       "need not be equal, but features follow the older.",
       "Compare /sys/module/gdrdrv/version and the suffix of libgdrapi.so.2.* with what the message asks for.",
       "# Update gdrdrv on the host and libgdrapi in the image, and rebuild gdrdrv against the loaded driver."},
      {scatter_to_cqe_on, "scatter-to-cqe-on", "info", "MLX5_SCATTER_TO_CQE is not 0",
       "mlx5 delivers receives of up to 64 bytes by a CPU copy, which crashes a program whose buffer is GPU memory. "
       "Registration and RDMA writes are unaffected, and NCCL and UCX do not need the variable.",
       "The crash is a segmentation fault in ibv_poll_cq or copy_to_scat.",
       "# Only for programs that receive small messages straight into GPU memory:\nexport MLX5_SCATTER_TO_CQE=0"},
      {env_disables_gdr, "env-disables-gdr", "warn", "a setting turns GDR off",
       "A variable or a config file makes NCCL, UCX or libfabric leave GPUDirect RDMA unused, without an error.",
       "gdr-doctor, run inside the job, names the setting.",
       "env | grep -E '^(NCCL|UCX|FI|OFI_NCCL)_'; cat /etc/nccl.conf ~/.nccl.conf"},
      {env_value_ignored, "env-value-ignored", "warn", "a setting is silently ignored",
       "A setting has a value or a spelling that its library silently ignores, such as NCCL_NET_GDR_LEVEL=NODE or sys.",
       "With NCCL_DEBUG=INFO, NCCL prints set by environment only for the levels that it accepts.",
       "# Correct the setting. NCCL's levels are LOC, PIX, PXB, PHB and SYS, in capitals."},
      {nccl_misses_peermem, "nccl-misses-peermem", "warn", "this NCCL does not detect peer memory",
       "Peer memory is the only route, and this NCCL looks for it only in /sys/kernel/mm/memory_peers, which this RDMA "
       "stack does not create. NCCL 2.23 and later also look for nvidia_peermem itself.",
       "NCCL logs GPU Direct RDMA Disabled for HCA although nvidia_peermem is loaded.",
       "# Use NCCL 2.23 or later with nvidia-peermem, or the open driver, whose dma-buf needs no module."},
      {ibgda_not_enabled, "ibgda-not-enabled", "info", "the driver options for IBGDA are not in effect",
       "The running driver lacks PeerMappingOverride=1, so the GPU may not ring the NIC's doorbell, as NVSHMEM's IBGDA "
       "and DeepEP want. Ordinary GPUDirect RDMA does not need it.",
       "grep RegistryDwords /proc/driver/nvidia/params; modprobe.d shows only the intent.",
       "echo 'options nvidia NVreg_EnableStreamMemOPs=1 NVreg_RegistryDwords=\"PeerMappingOverride=1;\"' | sudo tee "
       "/etc/modprobe.d/nvidia-ibgda.conf\n"
       "# Rebuild the initramfs, and reboot."},
      {job_without_gdr, "job-without-gdr", "fail", "a library will not use GDR",
       "A library will not use GPUDirect RDMA, for a reason of its own that no other code covers. A run reports it "
       "only "
       "under --require.",
       "The library's line in the report, or its own message, gives the reason.",
       "# Change what that reason names: the library's build, its options or the hardware."},
      {nccl_plugin_missing, "nccl-plugin-missing", "info", "NCCL finds no plugin for EFA",
       "NCCL needs the aws-ofi-nccl plugin to use EFA, and finds none.", "NCCL's log says Using network Socket.",
       "# Install aws-ofi-nccl, and put its folder on the job's library path."},
      {gdrcopy_failed, "gdrcopy-failed", "warn", "GDRCopy does not work",
       "--prove gdrcopy could not pin, map or compare GPU memory.", "GDRCopy's own gdrcopy_sanity fails alike.",
       "# Install gdrdrv and libgdrapi of one version, built for the loaded driver."},
  });
  return entries;
}

}  // namespace gdr
