#include "gdr/check.hpp"

// Declares a check that its own file defines, so that this list is the only other place that names it.
#define GDR_CHECK(name)      \
  []() -> const Check& {     \
    extern const Check name; \
    return name;             \
  }()

namespace gdr {
namespace checks {

// Of independent faults, the first in this order is the root cause.
std::vector<Check> checks_in_order() {
  return {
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

      // The jobs' libraries
      GDR_CHECK(gdrcopy),
      GDR_CHECK(scatter_to_cqe),
      GDR_CHECK(jobs_libfabric),
      GDR_CHECK(jobs_nccl),
      GDR_CHECK(jobs_nccl_run),
      GDR_CHECK(jobs_ucx),
      GDR_CHECK(jobs_ibgda),

      // The kernel's log
      GDR_CHECK(gpu_log),
      GDR_CHECK(nic_log),
  };
}

}  // namespace checks

const std::vector<Check>& registry() {
  static const std::vector<Check> all = checks::checks_in_order();
  return all;
}

}  // namespace gdr
