#include "checks/path/pci.hpp"

#include <linux/pci_regs.h>

#include "base/algorithms.hpp"
#include "base/numbers.hpp"

namespace gdr {

std::string Link::text() const {
  if (width == 0) return "";
  return speed == 0 ? say("x{}", width) : say("{:g} GT/s x{}", speed / 10.0, width);
}

static_assert(acs_redirect_bits == (PCI_ACS_RR | PCI_ACS_CR | PCI_ACS_EC));

// The kernel's own test. Source validation alone, which many guides look for, redirects nothing.
bool PciFunction::redirects() const { return (acs_control.value_or(0) & acs_redirect_bits) != 0; }

std::string pci_slot(std::string_view address) { return std::string(cut(address, '.').first); }

std::optional<std::string> parse_pci_address(std::string_view text) {
  const auto colons = std::ranges::count(text, ':');
  Strings parts = split(text, ":.");
  if (colons == 1) parts.insert(parts.begin(), "0");
  if (colons < 1 || colons > 2 || parts.size() != 4 || text.rfind('.') < text.rfind(':')) return std::nullopt;
  constexpr std::array<std::int64_t, 4> largest{0xffffffff, 0xff, 0x1f, 7};  // domain, bus, device, function
  std::array<std::int64_t, 4> numbers{};
  for (std::size_t i = 0; i < parts.size(); ++i) {
    numbers.at(i) = parse_integer(parts[i], 16).value_or(-1);
    if (numbers.at(i) < 0 || numbers.at(i) > largest.at(i)) return std::nullopt;
  }
  return say("{:04x}:{:02x}:{:02x}.{}", numbers[0], numbers[1], numbers[2], numbers[3]);
}

// Every part of every device's path is tested, so this allocates nothing.
bool is_pci_address(std::string_view text) {
  constexpr std::string_view hex = "0123456789abcdef";
  constexpr std::array<std::string_view, 7> allowed_after_domain{hex, hex, ":", "01", hex, ".", "01234567"};
  const auto allows = [](std::string_view allowed, char character) { return has(allowed, character); };
  const auto [domain, rest] = cut(text, ':');
  const bool is_wide_domain = domain.size() > 4 && domain.size() <= 8 && domain[0] != '0';
  const bool has_domain = (domain.size() == 4 || is_wide_domain) && domain.find_first_not_of(hex) == domain.npos;
  return has_domain && std::ranges::equal(allowed_after_domain, rest, allows);
}

Strings bridges_between(const PciFunction& a, const PciFunction& b) {
  if (a.root.empty() || b.root.empty()) return {};
  const auto [from_a, from_b] = std::ranges::mismatch(a.bridges, b.bridges);
  Strings between(a.bridges.rbegin(), std::make_reverse_iterator(from_a));
  between.insert(between.end(), from_b, b.bridges.end());
  return between;
}

std::optional<Distance> distance(const PciFunction& a, const PciFunction& b) {
  if (a.stated_distances.contains(b.address)) return a.stated_distances.at(b.address);
  if (b.stated_distances.contains(a.address)) return b.stated_distances.at(a.address);
  if (a.root.empty() || b.root.empty()) return std::nullopt;
  if (a.root != b.root) return a.numa == b.numa ? Distance::node : Distance::sys;
  const auto shared = std::ranges::mismatch(a.bridges, b.bridges).in1 - a.bridges.begin();
  if (shared == 0) return Distance::phb;
  const auto crossed = std::ssize(a.bridges) + std::ssize(b.bridges) - 2 * shared;
  return crossed <= 2 ? Distance::pix : Distance::pxb;
}

// Going down from the root port, links and the insides of switches alternate.
const PciFunction* link_partner(const PciTree& tree, const PciFunction& function) {
  if (function.bridges.size() % 2 == 0) return nullptr;
  const auto found = tree.find(function.bridges.back());
  return found == tree.end() ? nullptr : &found->second;
}

Link link_ceiling(const PciFunction& lower, const PciFunction& upper) {
  return {std::min(lower.max_link.speed, upper.max_link.speed), std::min(lower.max_link.width, upper.max_link.width)};
}

}  // namespace gdr
