#include "base/catalogue/subjects.hpp"

namespace gdr {

std::span<const CodeEntry> path_codes() {
  using enum Code;
  static constexpr auto entries = std::to_array<CodeEntry>({
      {bandwidth_low, "bandwidth-low", "warn", "GPU memory moves at under half the host rate",
       "On this NIC, GPU memory moves at under half the rate of host memory. The traffic likely detours through the "
       "CPU "
       "or crosses a narrow link.",
       "gdr-doctor topo shows distance, ACS and link rates on the path.",
       "gdr-doctor topo\n# Mend any redirecting bridge or degraded link, and use the NIC on the GPU's own switch."},
      {topology_far, "topology-far", "warn", "no NIC shares a switch with the GPU",
       "A GPU's nearest active NIC is reached only through the CPU. That often works, but slowly, and NCCL does not "
       "use "
       "GPUDirect RDMA there by default.",
       "gdr-doctor topo shows PHB, NODE or SYS.",
       "# Use or fit a NIC on the GPU's PCIe switch. Or measure, and if it pays, widen NCCL's limit:\n"
       "gdr-doctor --bandwidth\nexport NCCL_NET_GDR_LEVEL=SYS"},
      {topology_hidden, "topology-hidden", "info", "the VM hides the PCIe switches",
       "The virtual machine shows no PCIe switches, so distances say nothing about the hardware. NCCL needs the "
       "provider's topology file.",
       "lspci -t shows the GPUs directly on root buses.",
       "# Set NCCL_TOPO_FILE to the provider's topology file for this instance type."},
      {acs_redirect, "acs-redirect", "warn or fail", "ACS sends peer traffic to the CPU",
       "A bridge between a GPU and its NIC redirects peer traffic to the root complex, which slows it, fails it or "
       "hangs "
       "it. Virtual machines and Data Direct hosts need ACS and must not clear it.",
       "sudo lspci -vvv shows ReqRedir+ or CmpltRedir+ on a bridge between the two. Other bridges do not matter.",
       "# On bare metal, this prints the setpci command for exactly the bridges that matter:\nsudo gdr-doctor"},
      {acs_unreadable, "acs-unreadable", "unknown", "ACS cannot be read without root",
       "PCI config space ends after 64 bytes for a reader without CAP_SYS_ADMIN, so ACS is unknown. This does not "
       "decide "
       "the verdict.",
       "lspci -vvv says access denied.", "# To see ACS, run this on the host:\nsudo gdr-doctor"},
      {iommu_translating, "iommu-translating", "warn or fail", "the IOMMU translates for the NIC",
       "The NIC's IOMMU group translates addresses, so peer traffic works only by way of the root complex. It is "
       "normal "
       "on Grace.",
       "The NIC's iommu_group/type in sysfs is DMA or DMA-FQ. The kernel command line does not show built-in defaults.",
       "# Add iommu=pt to the kernel command line, and reboot."},
      {link_degraded, "link-degraded", "warn", "a PCIe link runs below its rating",
       "A link between a GPU and its NIC runs narrower, or a NIC's link slower, than both ends allow. An idle GPU's "
       "low "
       "speed is normal.",
       "sudo lspci -vv shows LnkSta as downgraded.",
       "# Reseat the card and its riser or cable, and check the slot's bifurcation in the firmware."},
      {pcie_errors, "pcie-errors", "warn", "a PCIe link counts many errors",
       "The error counters of a PCIe link on a path are far above what healthy links gather, or rose during the run.",
       "The counters keep rising.", "# Power the node off, and reseat the card and its riser."},
      {data_direct_blocked, "data-direct-blocked", "warn; fail", "Data Direct cannot reach the GPU",
       "A GPU and its Data Direct function are in two IOMMU groups, or registration through it fails.",
       "rdma_topo check names the ports whose ACS values are wrong.", "sudo rdma_topo check"},
  });
  return entries;
}

}  // namespace gdr
