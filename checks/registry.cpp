#include "gdr/check.hpp"

// Declares what its own file defines, so that this list is the only other place that names it.
#define GDR_DEFINED(Type, name) \
  []() -> const Type& {         \
    extern const Type name;     \
    return name;                \
  }()
#define GDR_CHECK(name) GDR_DEFINED(Check, name)
#define GDR_LIBRARY(name) &GDR_DEFINED(Library, name##_library)

namespace gdr {
namespace checks {

std::vector<const Library*> libraries_in_order() {
  return {
      GDR_LIBRARY(gdrcopy),   //
      GDR_LIBRARY(mlx5),      //
      GDR_LIBRARY(efa),       //
      GDR_LIBRARY(nccl),      //
      GDR_LIBRARY(ucx),       //
      GDR_LIBRARY(nvshmem),   //
      GDR_LIBRARY(mooncake),  //
  };
}

// Of independent faults, the first in this order is the root cause.
std::vector<Check> checks_in_order() {
  std::vector<Check> all{
      // The GPUs and their driver
      GDR_CHECK(gpu_present),
      GDR_CHECK(gpu_scope),
      GDR_CHECK(gpu_health),
      GDR_CHECK(gpu_device_nodes),
      GDR_CHECK(driver_loaded),
      GDR_CHECK(driver_on_disk),
      GDR_CHECK(cuda_starts),
      GDR_CHECK(gpu_idle),
      GDR_CHECK(gpu_support),
      GDR_CHECK(gpu_bar1),

      // The NICs
      GDR_CHECK(nic_present),
      GDR_CHECK(nic_driver),
      GDR_CHECK(nic_scope),
      GDR_CHECK(nic_uverbs),
      GDR_CHECK(nic_access),
      GDR_CHECK(nic_library),
      GDR_CHECK(nic_ports),
      GDR_CHECK(nic_gids),
      GDR_CHECK(nic_link_layer),
      GDR_CHECK(nic_rail_count),
      GDR_CHECK(nic_count),
      GDR_CHECK(nic_rate),
      GDR_CHECK(nic_errors),
      GDR_CHECK(nic_mtu),
      GDR_CHECK(nic_partition),
      GDR_CHECK(nic_stack),
      GDR_CHECK(nic_support),
      GDR_CHECK(memlock),

      // The PCIe paths between them
      GDR_CHECK(path_distance),
      GDR_CHECK(path_acs),
      GDR_CHECK(path_iommu),
      GDR_CHECK(path_data_direct),
      GDR_CHECK(path_links),
      GDR_CHECK(path_errors),

      // The routes to GPU memory
      GDR_CHECK(dmabuf_export),
      GDR_CHECK(dmabuf_import),
      GDR_CHECK(peermem_route),
      GDR_CHECK(peermem_legacy),
      GDR_CHECK(data_direct_route),
      GDR_CHECK(next_boot),

      // The proof
      GDR_CHECK(proof_workers),
      GDR_CHECK(proof_control),
      GDR_CHECK(proof_data),
      GDR_CHECK(proof_registration),
      GDR_CHECK(proof_transfer),
      GDR_CHECK(proof_vmm),
      GDR_CHECK(proof_bandwidth),
  };
  for (const Library* library : libraries()) {
    for (const Check* check : library->checks) all.push_back(*check);
  }
  append(all, {GDR_CHECK(gpu_log), GDR_CHECK(nic_log), GDR_CHECK(site_like)});
  append(all, {GDR_CHECK(fabric_hosts), GDR_CHECK(fabric_attendance), GDR_CHECK(fabric_links), GDR_CHECK(fabric_mtu),
               GDR_CHECK(fabric_bandwidth), GDR_CHECK(fabric_settings), GDR_CHECK(fabric_coverage)});
  return all;
}

}  // namespace checks

const std::vector<const Library*>& libraries() {
  static const std::vector<const Library*> all = checks::libraries_in_order();
  return all;
}

const std::vector<Check>& registry() {
  static const std::vector<Check> all = checks::checks_in_order();
  return all;
}

}  // namespace gdr
