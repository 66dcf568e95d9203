#pragma once

#include <array>
#include <span>

#include "base/text.hpp"

namespace gdr {

// Each has an entry in the codes.cpp of its subject's folder.
enum class Code {
  no_gpu,
  gpu_vendor_unsupported,
  device_count_low,
  device_missing,
  gpu_error,
  driver_not_loaded,
  driver_not_built,
  driver_proprietary,
  driver_disk_mismatch,
  cuda_library_missing,
  cuda_library_stub,
  cuda_driver_mismatch,
  fabric_manager_not_ready,
  cuda_init_failed,
  gpu_hidden,
  gpu_busy,
  gpu_unsupported,
  vgpu_rdma_off,
  bar1_small,
  bar1_exhausted,
  reboot_breaks_gdr,

  no_rdma_nic,
  nic_driver_not_loaded,
  uverbs_not_loaded,
  uverbs_node_missing,
  uverbs_node_denied,
  verbs_library_missing,
  verbs_provider_missing,
  nic_unsupported,
  rdma_stack_mixed,
  port_down,
  roce_gid_missing,
  memlock_low,
  port_slow,
  port_errors,
  roce_mtu_mismatch,
  pkey_not_default,
  link_layer_mismatch,

  peermem_not_loaded,
  peermem_not_installed,
  peermem_api_missing,
  peermem_needs_rebuild,
  peermem_legacy,
  dmabuf_export_unsupported,
  dmabuf_library_too_old,
  dmabuf_kernel_unsupported,
  dmabuf_nic_unsupported,

  host_loopback_failed,
  host_pin_failed,
  topology_refused,
  registration_failed,
  transfer_failed,
  data_corrupt,
  vmm_registration_failed,
  memory_not_rdma_capable,

  bandwidth_low,
  topology_far,
  topology_hidden,
  acs_redirect,
  acs_unreadable,
  iommu_translating,
  link_degraded,
  pcie_errors,
  data_direct_blocked,

  gdrdrv_not_loaded,
  gdrcopy_library_missing,
  gdrdrv_node_missing,
  gdrdrv_node_denied,
  gdrdrv_node_stale,
  gdrcopy_version_mismatch,
  scatter_to_cqe_on,
  env_disables_gdr,
  env_value_ignored,
  nccl_misses_peermem,
  ibgda_not_enabled,
  job_without_gdr,
  nccl_plugin_missing,
  gdrcopy_failed,
  library_defect,
  job_settings_differ,

  peer_unreachable,
  fabric_split,

  kernel_log_errors,
  shm_too_small,
  front_end_nic,
  differs_from_baseline,

  probe_timeout,
  probe_crashed,
  probe_in_progress,
  not_observed,
  probe_stuck,
};

struct CodeEntry {
  Code code;
  std::string_view name;
  std::string_view usual_status;
  std::string_view title;  // short enough to follow the name in a summary line
  std::string_view meaning;
  std::string_view confirm;  // how to tell it from other causes of the same symptom
  std::string_view fix;      // lines that are safe to paste: commands, and prose behind "# "
};

// The parts of the catalogue.
std::span<const CodeEntry> gpu_codes();
std::span<const CodeEntry> nic_codes();
std::span<const CodeEntry> route_codes();
std::span<const CodeEntry> proof_codes();
std::span<const CodeEntry> path_codes();
std::span<const CodeEntry> library_codes();
std::span<const CodeEntry> fabric_codes();
std::span<const CodeEntry> baseline_codes();
std::span<const CodeEntry> log_codes();

// Reports, `explain`, `list` and docs/codes.md all come from here.
std::span<const CodeEntry> catalogue();
const CodeEntry& entry(Code code);
inline std::string_view name_of(Code code) { return entry(code).name; }
inline Strings usual_fix(Code code) { return split(entry(code).fix, "\n"); }

// Forgives capitals, and underscores for hyphens.
std::optional<Code> find_code(std::string_view word);
Strings nearest_codes(std::string_view word);

}  // namespace gdr
