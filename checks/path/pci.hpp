#pragma once

#include <map>

#include "base/observed.hpp"
#include "base/text.hpp"
#include "checks/nic/counters.hpp"

namespace gdr {

constexpr int vendor_nvidia = 0x10de;
constexpr int vendor_amd = 0x1002;
constexpr int vendor_mellanox = 0x15b3;
constexpr int vendor_amazon = 0x1d0f;
constexpr int vendor_intel = 0x8086;
constexpr int vendor_broadcom = 0x14e4;

struct Link {
  int speed = 0;  // tenths of GT/s; 0 where unknown
  int width = 0;

  // Good for comparing links; 0 where unknown.
  int bandwidth() const { return speed * width; }
  std::string text() const;
};

// nvidia-smi's words, nearest first.
enum class Distance { pix, pxb, phb, node, sys };
constexpr auto names_of(Distance /*unused*/) {
  return std::to_array<std::string_view>({"PIX", "PXB", "PHB", "NODE", "SYS"});
}

struct PciFunction {
  std::string address;
  int vendor = 0;
  int device = 0;
  int subsystem_vendor = 0;
  int subsystem_device = 0;
  std::string root;  // the host bridge's folder; empty where the place in the tree is unknown
  Strings bridges;   // from the root port down to the parent
  int numa = -1;
  Observed<std::string> driver;
  Link link;
  Link max_link;
  Observed<std::string> iommu_type;
  Observed<std::int64_t> iommu_group;  // read only on a host with Data Direct
  Observed<int> acs_control;           // absent without the capability
  Strings switch_links;                // other Broadcom switches with a direct link to this one
  Counters errors;                     // those of Advanced Error Reporting
  // To other functions, by their addresses, where the source states them and the tree does not settle them.
  std::map<std::string, Distance> stated_distances;

  bool redirects() const;
  bool has_distances() const { return !root.empty() || !stated_distances.empty(); }
};
using PciTree = std::map<std::string, PciFunction, std::less<>>;

// A slot of the chassis.
struct PciSlot {
  std::string name;
  std::string address;      // of its card, without the function
  std::string empty_below;  // where it is empty: the root port of the GPUs beside it, if any
};

// The ACS bits that send peer traffic to the CPU: request redirect, completion redirect and egress control.
constexpr int acs_redirect_bits = 0x2c;

// As sysfs writes it, from any case and from a domain of any width or none.
std::optional<std::string> parse_pci_address(std::string_view text);
// Whether it is an address exactly as sysfs writes it.
bool is_pci_address(std::string_view text);
// The address without its function.
std::string pci_slot(std::string_view address);

std::optional<Distance> distance(const PciFunction& a, const PciFunction& b);
inline bool shares_switch(std::optional<Distance> apart) { return apart && *apart < Distance::phb; }
// An unknown distance counts as the farthest.
inline bool is_nearer(std::optional<Distance> a, std::optional<Distance> b) { return a && (!b || *a < *b); }
// The bridges that traffic between the two crosses, without the one at which it turns round.
Strings bridges_between(const PciFunction& a, const PciFunction& b);
// The port at the upper end of the function's link, or null inside a switch and on a root bus.
const PciFunction* link_partner(const PciTree& tree, const PciFunction& function);
// The most that both ends allow.
Link link_ceiling(const PciFunction& lower, const PciFunction& upper);

}  // namespace gdr
