// The kernel's log, and what modprobe says when the kernel refuses a module.
#include "checks/logs/rules.hpp"

namespace gdr::rules {
namespace {

constexpr std::string_view secure_boot = "Secure Boot may be on, and the module not signed with a key that it knows.";
constexpr Causes unsigned_module{driver_not_loaded, peermem_not_loaded, nic_driver_not_loaded, gdrdrv_not_loaded};

constexpr auto modprobe_rules = std::to_array({
    failure("could not insert*peer*invalid argument", {peermem_needs_rebuild, peermem_api_missing, peermem_legacy},
            "If /proc/kallsyms has ib_register_peer_memory_client, a rebuild should help."),
    failure("could not insert*peer*unknown symbol", {peermem_api_missing, peermem_needs_rebuild}),
    failure("could not insert*peer*exec format error", {peermem_needs_rebuild}),
    failure("could not insert*peer*key was rejected", {peermem_not_loaded}, secure_boot),
    failure("could not insert*nvidia*key was rejected", {driver_not_loaded}, secure_boot),
    failure("could not insert*nvidia*required key not available", {driver_not_loaded}, secure_boot),
    failure("could not insert*nvidia*no such device", {driver_not_loaded, no_gpu}),
    failure("could not insert*nvidia*exec format error", {driver_not_built}),
    failure("could not insert*gdrdrv", {gdrdrv_not_loaded, gdrcopy_version_mismatch},
            "gdrdrv may be built against another NVIDIA driver or kernel."),
    failure("could not insert 'mlx5_", {rdma_stack_mixed, nic_driver_not_loaded}),
    failure("could not insert 'ib_", {rdma_stack_mixed, uverbs_not_loaded}),
    failure("fatal: module*peer*not found", {peermem_not_installed}),
    failure("fatal: module gdrdrv not found", {gdrdrv_not_loaded}),
    failure("fatal: module nvidia not found", {driver_not_built}),
    failure("fatal: module ib_uverbs not found", {uverbs_not_loaded}),
    failure("fatal: module mlx5_ib not found", {nic_driver_not_loaded}),
});

constexpr auto module_rules = std::to_array({
    failure("version of symbol*peer_memory_client", {peermem_needs_rebuild}),
    failure("unknown symbol*peer_memory_client*err -22", {peermem_needs_rebuild}),
    failure("unknown symbol*peer_memory_client", {peermem_api_missing, peermem_needs_rebuild, rdma_stack_mixed}),
    failure("gdrdrv: disagrees about version", {gdrcopy_version_mismatch, gdrdrv_not_loaded}),
    failure("gdrdrv: unknown symbol", {gdrcopy_version_mismatch, gdrdrv_not_loaded}),
    failure("version of symbol ib_", {rdma_stack_mixed, nic_driver_not_loaded, uverbs_not_loaded}),
    failure("version of symbol mlx5_", {rdma_stack_mixed, nic_driver_not_loaded}),
    failure("mlx5_ib: unknown symbol", {rdma_stack_mixed, nic_driver_not_loaded}),
    failure("version of symbol nvidia_p2p", {peermem_needs_rebuild}),
    failure("no symbol version for nvidia_p2p", {peermem_needs_rebuild},
            "The module that the line names may need a rebuild against the loaded driver."),
    failure("nv_mem_client_init -- error while registering", {peermem_legacy, peermem_not_loaded},
            "nv_peer_mem may already be loaded."),
    notice("using gpl-only symbols*from proprietary module nvidia", {driver_proprietary}),
    notice("loading of unsigned module is rejected", unsigned_module, secure_boot),
    notice("loading of module with unavailable key is rejected", unsigned_module, secure_boot),
    notice("unsigned module loading is restricted", unsigned_module, secure_boot),
    failure("ib_invalidate_peer_memory", {rdma_stack_mixed, peermem_legacy},
            "In a stack trace this may be a deadlock that is known from MLNX_OFED 5.3."),
});

constexpr Causes gpu_not_taken{driver_not_loaded, gpu_error, cuda_init_failed, gpu_hidden};

constexpr Rule driver_asks(std::string_view pattern, Remedy remedy, std::string_view hint) {
  return device_fault(rule_for(pattern, {{gpu_error}, hint, Weight::error, remedy}));
}

constexpr auto gpu_driver_rules = std::to_array({
    // Xid 154. Its other actions, "Drain P2P" and "Recover IMEX Domain", need no reset.
    harmless("recovery action changed*to 0x0"),
    driver_asks("recovery action changed*to 0x1", Remedy::reset, "The driver asks for a reset of the GPU."),
    driver_asks("recovery action changed*to 0x2", Remedy::reboot, "The driver asks for a reboot of the node."),
    driver_asks("recovery action changed*to 0x4", Remedy::reset,
                "The driver asks for a reset of the GPU once its jobs have ended."),
    device_fault(by_number("nvrm: xid", xid)),
    device_fault(failure("fallen off the bus", {gpu_error, device_count_low, driver_not_loaded})),
    device_fault(failure("rminitadapter failed", {gpu_error, cuda_init_failed, gpu_hidden, driver_not_loaded})),
    failure("nvrm: api mismatch", {cuda_driver_mismatch}),
    failure("pci i/o region assigned to your nvidia device is invalid", gpu_not_taken,
            "The firmware left no address space for the GPU. Above 4G decoding may be off."),
    failure("nvidia probe routine was not called", {driver_not_loaded},
            "Another driver, such as nouveau or vfio-pci, may hold the GPU."),
    failure("nvidia probe routine failed", gpu_not_taken),
    failure("is not supported by open", {driver_not_loaded}, "The open driver needs a Turing GPU or a later one."),
    failure("requires use of the nvidia open kernel modules", {driver_proprietary, cuda_init_failed, gpu_hidden}),
    failure("no space for bar1", {bar1_exhausted, bar1_small, registration_failed}),
    failure("no address space left for bar1 mapping", {bar1_exhausted, bar1_small}),
    failure("dma-buf attach failed: importer", {dmabuf_nic_unsupported, nic_unsupported},
            "The NIC's driver does not take buffers in another device's memory."),
    failure("dma-buf attach failed*force_pcie", {data_direct_blocked},
            "The GPU and the NIC's Data Direct function may be in two IOMMU groups."),
    failure("dma-buf attach failed", {topology_refused}),
    failure("nv_dma_map -- error -524", {topology_refused}),
    failure("nv_dma_map -- error", {registration_failed, iommu_translating},
            "GPU memory could not be mapped for the NIC."),
    by_number("while calling nvidia_p2p_get_pages", pin),
    by_number("nvidia_p2p_get_pages*fail", pin),
    failure("nv_p2p_get_pages*not aligned", {registration_failed},
            "The program must align address and length to 64 KiB."),
    notice("permission denied, allowpeermapping=0", {ibgda_not_enabled},
           "The driver would not map a NIC's registers into the GPU for a user who is not an administrator."),
});

constexpr Causes failed_nic{kernel_log_errors, nic_driver_not_loaded, host_loopback_failed,
                            port_down,         probe_timeout,         probe_stuck};
constexpr std::string_view firmware_stalled = "The NIC's firmware stopped answering.";

constexpr auto nic_driver_rules = std::to_array({
    device_fault(failure("health compromised", failed_nic, firmware_stalled)),
    device_fault(failure("timeout. will cause a leak of a command resource", failed_nic, firmware_stalled)),
    device_fault(failure("mlx5_core*fatal error*detected", failed_nic, "The NIC or its PCIe link failed.")),
    device_fault(failure("mlx5_core*firmware internal error", failed_nic, "The NIC's firmware crashed.")),
    device_fault(
        failure("mlx5_core*unrecoverable hardware error", failed_nic, "The NIC says that its hardware failed.")),
    device_fault(
        failure("mlx5_core*firmware over*in pre-initializing state", failed_nic, "The NIC's firmware did not start.")),
    device_fault(failure("mlx5_core*failed with error", failed_nic, "The driver could not start the NIC.")),
    device_fault(failure("port module event[error]", bad_link, "The NIC reports a fault of its cable or transceiver.")),
    device_fault(failure("mlx5_core*high temperature", bad_link, "The NIC or its transceiver is too hot.")),
    by_number("umem get failed", register_pointer),
    by_number("ib_umem_get*failed to get user pages", register_pointer),
    survived(by_number("create qp type*failed", make_queue)),
    failure("create_mkey(0x200)*no resources", {registration_failed, host_loopback_failed, host_pin_failed},
            "The NIC has run out of memory keys, of which each registration takes one."),
    failure("create_mkey(0x200)*failed", {registration_failed, vmm_registration_failed},
            "The NIC's firmware refused a registration, which may be too large for it."),
});

constexpr Causes blocked_by_iommu{iommu_translating, acs_redirect, transfer_failed, data_corrupt, host_loopback_failed};
constexpr std::string_view iommu_fault = "The IOMMU blocked the named device's access to memory.";
constexpr Causes failed_pcie{pcie_errors, acs_redirect, link_degraded, gpu_error, transfer_failed};
constexpr std::string_view pcie_fault = "A PCIe request failed at the named device.";

constexpr auto bus_rules = std::to_array({
    device_fault(failure("dmar: [dma*fault", blocked_by_iommu, iommu_fault)),
    device_fault(failure("io_page_fault", blocked_by_iommu, iommu_fault)),
    device_fault(failure("event: f_translation", blocked_by_iommu, iommu_fault)),
    device_fault(failure("event: f_permission", blocked_by_iommu, iommu_fault)),
    failure("arm-smmu-v3*event 0x10 received", blocked_by_iommu, iommu_fault),
    device_fault(
        failure("] acsviol", {acs_redirect, transfer_failed}, "A bridge's access control (ACS) blocked a request.")),
    device_fault(failure("pcie bus error: severity=uncorrect", failed_pcie, pcie_fault)),
    device_fault(failure("dpc: containment event", failed_pcie, pcie_fault)),
    notice("pcie bus error: severity=correct", {pcie_errors, link_degraded},
           "A PCIe link corrected an error. A few are normal; many may mean a bad riser or slot."),
});

}  // namespace

Family kernel_family() {
  return {{"modprobe", modprobe_rules, Printer::root},
          {"kernel", module_rules, Printer::kernel},
          {"kernel", gpu_driver_rules, Printer::kernel},
          {"kernel", nic_driver_rules, Printer::kernel},
          {"kernel", bus_rules, Printer::kernel}};
}

}  // namespace gdr::rules
