#pragma once

#include <map>

#include "gdr/base/observed.hpp"
#include "gdr/base/text.hpp"

namespace gdr {

constexpr int vendor_nvidia = 0x10de, vendor_mellanox = 0x15b3, vendor_amazon = 0x1d0f, vendor_intel = 0x8086;

struct Link {
  int speed = 0;  // tenths of GT/s; 0 where unknown
  int width = 0;
  std::string text() const;
};

struct PciFunction {
  std::string address;
  int vendor = 0, device = 0, subsystem_vendor = 0, subsystem_device = 0;
  std::string root;  // the host bridge's folder; empty where the place in the tree is unknown
  Strings bridges;   // from the root port down to the parent
  int numa = -1;
  Observed<std::string> driver;
  Link link, max_link;
  Observed<std::string> iommu_type;
  Observed<int> acs_control;  // absent without the capability
  Strings switch_links;       // other Broadcom switches with a direct link to this one

  bool redirects() const;
};
using PciTree = std::map<std::string, PciFunction, std::less<>>;

// As sysfs writes it, from any case and from a domain of any width or none.
std::optional<std::string> parse_pci_address(std::string_view text);

// nvidia-smi's words, nearest first.
enum class Distance { pix, pxb, phb, node, sys };
constexpr auto names_of(Distance /*unused*/) {
  return std::to_array<std::string_view>({"PIX", "PXB", "PHB", "NODE", "SYS"});
}

std::optional<Distance> distance(const PciFunction& a, const PciFunction& b);
// The bridges that traffic between the two crosses, without the one at which it turns round.
Strings bridges_between(const PciFunction& a, const PciFunction& b);
// The port at the upper end of the function's link, or null inside a switch and on a root bus.
const PciFunction* link_partner(const PciTree& tree, const PciFunction& function);
// The most that both ends allow.
Link link_ceiling(const PciFunction& lower, const PciFunction& upper);

}  // namespace gdr
