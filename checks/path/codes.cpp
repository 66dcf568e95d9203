#include "gdr/codes.hpp"

namespace gdr {

std::span<const CodeEntry> path_codes() {
  using enum Code;
  static constexpr auto entries = std::to_array<CodeEntry>({
      {bandwidth_low, "bandwidth-low", "warn or fail", "GPU memory moves too slowly",
       "GPU memory moves at under half the rate of host memory on the same NIC, as when the traffic detours through "
       "the CPU. Or a rail is much slower than the others of its kind. Both are warnings; a rate under "
       "--expect-bandwidth fails.",
       "gdr-doctor topo shows distance, ACS and link rates on the path.",
       "gdr-doctor topo\n"
       "# Turn ACS off on a bridge that redirects, reseat a card whose link is degraded, and use the NIC on the GPU's "
       "own switch."},
      {topology_far, "topology-far", "warn", "a GPU reaches its NIC only through the CPU",
       "The nearest working rail of a GPU is reached only through the CPU. That often works, but slowly, and NCCL does "
       "not use GPUDirect RDMA there by default. The report says whether the layout is the cause, or a nearer NIC that "
       "is down or was left out.",
       "gdr-doctor topo shows PHB, NODE or SYS.",
       "# If the machine has room, put a NIC on the GPU's PCIe switch. Otherwise measure this path:\n"
       "gdr-doctor --bandwidth\n"
       "# On some CPUs it is slower than copying. Only if it is fast here, tell NCCL to use it:\n"
       "#   export NCCL_NET_GDR_LEVEL=SYS"},
      {topology_hidden, "topology-hidden", "info", "the VM hides the PCIe switches",
       "The virtual machine shows no PCIe switches, so distances say nothing about the hardware. NCCL needs the "
       "provider's topology file.",
       "lspci -t shows the GPUs directly on root buses.",
       "# Set NCCL_TOPO_FILE to the provider's topology file for this instance type."},
      {acs_redirect, "acs-redirect", "warn or fail", "ACS sends peer traffic to the CPU",
       "Access Control Services (ACS) on a PCIe port between a GPU and its NIC send their traffic through the CPU, "
       "which slows it, fails it or hangs it. Virtual machines and Data Direct hosts need ACS and must not clear it.",
       "sudo lspci -vvv shows ReqRedir+ or CmpltRedir+ on a bridge between the two. Other bridges do not matter.",
       "# On bare metal, turn ACS off on the bridges that matter. This prints the setpci command for them:\n"
       "sudo gdr-doctor"},
      {acs_unreadable, "acs-unreadable", "unknown", "ACS cannot be read without root",
       "PCI config space ends after 64 bytes for a reader without CAP_SYS_ADMIN, so ACS is unknown. This does not "
       "decide the verdict.",
       "lspci -vvv says access denied.",
       "# To see ACS, run this on the host:\n"
       "sudo gdr-doctor"},
      {iommu_translating, "iommu-translating", "warn or fail", "the IOMMU translates for the NIC",
       "The IOMMU translates the NIC's addresses, so the NIC reaches the GPU only through the CPU. That is normal on "
       "Grace.",
       "The NIC's iommu_group/type in sysfs is DMA or DMA-FQ. The kernel command line does not show built-in defaults.",
       "# Add iommu=pt to the kernel command line (on Arm other than Grace, iommu.passthrough=1), and reboot."},
      {link_degraded, "link-degraded", "warn", "a PCIe link runs below its rating",
       "A link between a GPU and its NIC, or from their switch to the CPU, runs narrower than both ends allow; or a "
       "NIC's link runs slower. An idle GPU's low speed is normal.",
       "sudo lspci -vv shows LnkSta as downgraded.",
       "# Power the node off and reseat the card and its riser or cable. Check the slot's bifurcation in the "
       "firmware."},
      {pcie_errors, "pcie-errors", "warn", "a PCIe link counts many errors",
       "The error counters (AER) of a GPU, its NIC or a port above them are far above what healthy links gather, or "
       "rose during the run. Each error costs a retry, and an uncorrected one can end a job.",
       "The device's aer_dev files in sysfs keep rising; the fault may be at either end of its link.",
       "# Power the node off and reseat the card and its riser or cable. If the errors return, replace them."},
      {data_direct_blocked, "data-direct-blocked", "warn or fail", "Data Direct cannot reach the GPU",
       "Beside a Grace CPU, a ConnectX-8 reaches its GPU through a second PCI function, called Data Direct, and NCCL "
       "uses only that, unless NCCL_IB_DATA_DIRECT=0 is set. The GPU driver refuses it unless both are in one IOMMU "
       "group, which takes particular ACS values at boot. It fails where registration through it does.",
       "rdma_topo check, from rdma-core 61 on, names a port whose ACS value is wrong.",
       "sudo rdma_topo check\n"
       "# This prints the pci=config_acs= argument for this node. Add it to the kernel command line, and reboot:\n"
       "sudo rdma_topo write-grub-acs --dry-run"},
  });
  return entries;
}

}  // namespace gdr
