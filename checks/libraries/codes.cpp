#include "gdr/codes.hpp"

namespace gdr {

std::span<const CodeEntry> library_codes() {
  using enum Code;
  static constexpr auto entries = std::to_array<CodeEntry>({
      {gdrdrv_not_loaded, "gdrdrv-not-loaded", "info", "GDRCopy is not set up",
       "The gdrdrv module is not loaded. GDRCopy lets the CPU map GPU memory for small messages. GPUDirect RDMA does "
       "not need it.",
       "lsmod lacks gdrdrv.",
       "# Install GDRCopy's module. Its service loads it and makes the device node. On Debian and Ubuntu:\n"
       "#   sudo systemctl enable --now gdrdrv\n"
       "# With RPM packages:\n"
       "#   sudo systemctl enable --now gdrcopy"},
      {gdrcopy_library_missing, "gdrcopy-library-missing", "info", "the GDRCopy library is not installed",
       "libgdrapi.so.2 is not on the library path, so MPI and UCX cannot use GDRCopy even where gdrdrv is fine.",
       "ldconfig -p | grep libgdrapi prints nothing.",
       "# Install GDRCopy's library (libgdrapi or gdrcopy), or add its folder to LD_LIBRARY_PATH."},
      {gdrdrv_node_missing, "gdrdrv-node-missing", "warn", "/dev/gdrdrv is missing",
       "gdrdrv is loaded and /dev/gdrdrv is absent. The module makes no node by itself, and a container must be given "
       "it.",
       "ls -l /dev/gdrdrv fails while lsmod lists gdrdrv.",
       "sudo mknod -m 666 /dev/gdrdrv c $(awk '$2 == \"gdrdrv\" {print $1}' /proc/devices) 0\n"
       "# That lasts until the next boot. GDRCopy's service, gdrdrv or gdrcopy, does it at every boot."},
      {gdrdrv_node_denied, "gdrdrv-node-denied", "warn", "/dev/gdrdrv is closed to the user",
       "/dev/gdrdrv is closed to this user or, when root asks, to all others.", "ls -l /dev/gdrdrv.",
       "# This is the mode that GDRCopy's own service gives it:\nsudo chmod 0666 /dev/gdrdrv"},
      {gdrdrv_node_stale, "gdrdrv-node-stale", "warn", "/dev/gdrdrv has the wrong major number",
       "/dev/gdrdrv has the major number of an earlier load, and leads nowhere or to another driver.",
       "ls -l /dev/gdrdrv and /proc/devices disagree.",
       "sudo rm /dev/gdrdrv\nsudo mknod -m 666 /dev/gdrdrv c $(awk '$2 == \"gdrdrv\" {print $1}' /proc/devices) 0"},
      {gdrcopy_version_mismatch, "gdrcopy-version-mismatch", "in logs only", "GDRCopy is too old for the program",
       "gdrdrv or libgdrapi is older than the program needs, or gdrdrv was built against another NVIDIA driver. The "
       "two need not be equal, but features follow the older.",
       "Compare /sys/module/gdrdrv/version and the suffix of libgdrapi.so.2.* with what the message asks for.",
       "# Update gdrdrv on the host and libgdrapi in the image, and rebuild gdrdrv against the loaded driver."},
      {scatter_to_cqe_on, "scatter-to-cqe-on", "info", "MLX5_SCATTER_TO_CQE is not 0",
       "mlx5 delivers receives of up to 64 bytes by a CPU copy, which crashes a program whose buffer is GPU memory. "
       "Registration and RDMA writes are unaffected, and NCCL and UCX do not need the variable.",
       "The crash is a segmentation fault in ibv_poll_cq or copy_to_scat.",
       "# Only for programs that receive small messages straight into GPU memory:\nexport MLX5_SCATTER_TO_CQE=0"},
      {env_disables_gdr, "env-disables-gdr", "warn", "a setting turns GDR off",
       "A variable or a config file makes a library such as NCCL or UCX leave GPUDirect RDMA unused, or names a NIC, "
       "an address or a partition that is not there.",
       "gdr-doctor, run inside the job, names the setting.",
       "# Remove or correct the setting where the job gets it. This lists the candidates:\n"
       "env | grep -E '^(NCCL|UCX|FI|OFI_NCCL|NVSHMEM|MC)_'; cat /etc/nccl.conf ~/.nccl.conf"},
      {env_value_ignored, "env-value-ignored", "warn", "a setting is silently ignored",
       "A setting has a value or a spelling that its library silently ignores, such as NCCL_NET_GDR_LEVEL=NODE or sys.",
       "With NCCL_DEBUG=INFO, NCCL prints set by environment only for the levels that it accepts.",
       "# Correct the setting. NCCL's levels are LOC, PIX, PXB, PHB and SYS, in capitals."},
      {nccl_misses_peermem, "nccl-misses-peermem", "warn", "this NCCL does not detect peer memory",
       "Peer memory is the only route, and this NCCL looks for it only in /sys/kernel/mm/memory_peers, which this RDMA "
       "stack does not create. NCCL 2.23 and later also look for nvidia_peermem itself.",
       "NCCL logs GPU Direct RDMA Disabled for HCA although nvidia_peermem is loaded.",
       "# Use NCCL 2.23 or later with nvidia-peermem, or the open driver, whose dma-buf needs no module."},
      {ibgda_not_enabled, "ibgda-not-enabled", "info", "the driver option for IBGDA is not in effect",
       "With IBGDA, which NVSHMEM and DeepEP use, the GPU itself tells the NIC to send. The driver allows that only "
       "with PeerMappingOverride=1, or to a job with CAP_SYS_ADMIN. Otherwise current NVSHMEM has the CPU do it, which "
       "is slower. Ordinary GPUDirect RDMA does not need it.",
       "grep RegistryDwords /proc/driver/nvidia/params; modprobe.d shows only the intent.",
       "# Add PeerMappingOverride=1 to the nvidia module's option NVreg_RegistryDwords. That option is one string, so\n"
       "# keep the keys that it has; gdr-doctor -v prints the merged line. Then rebuild the initramfs, and reboot."},
      {job_without_gdr, "job-without-gdr", "fail or warn", "a library does not use GDR",
       "A library does not use GPUDirect RDMA, for a reason of its own that no other code covers. It fails under "
       "--require, and is a warning where --prove saw it.",
       "The library's line in the report, or its own message, gives the reason.",
       "# Ask the job's owner to run this where the job runs, with its variables. It gives each library's reason:\n"
       "gdr-doctor -v\n"
       "env | grep -E '^(NCCL|UCX|NVSHMEM|MC|FI)_'"},
      {nccl_plugin_missing, "nccl-plugin-missing", "info", "NCCL finds no plugin for EFA",
       "NCCL can use EFA only through the plugin aws-ofi-nccl. It is not on the library path, or NCCL_NET_PLUGIN names "
       "another, so NCCL sends over TCP sockets.",
       "With NCCL_DEBUG=INFO, NCCL's log says Using network Socket.",
       "# Install aws-ofi-nccl where the job runs, and put its lib folder on the job's LD_LIBRARY_PATH.\n"
       "# Then unset NCCL_NET_PLUGIN, or set it to ofi if the plugin's file is libnccl-net-ofi.so."},
      {gdrcopy_failed, "gdrcopy-failed", "warn", "GDRCopy does not work",
       "Under --prove gdrcopy, libgdrapi could not open its driver, pin or map GPU memory, or copied wrong bytes.",
       "GDRCopy's own gdrcopy_sanity fails alike. With GDRCOPY_ENABLE_LOGGING=1 the library prints why.",
       "# Rebuild gdrdrv for the NVIDIA driver that is loaded, and update it and libgdrapi to 2.0 or later."},
      {library_defect, "library-defect", "warn", "this version of a library has a known fault",
       "The node may be healthy: some versions of a library have a fault of their own that fits.",
       "The message names the versions. The same job passes with the version that fixes it.",
       "# Update the library where the job runs. This names its version, and any known fault that fits the node:\n"
       "gdr-doctor -v"},
  });
  return entries;
}

}  // namespace gdr
