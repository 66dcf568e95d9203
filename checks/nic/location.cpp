// Where a NIC is: its slot in the chassis, and the names by which the switch knows its port.
#include "checks/advice.hpp"
#include "checks/host/partial_sight.hpp"
#include "gdr/check.hpp"
#include "gdr/reader.hpp"

namespace gdr {
namespace {

// The root port of a GPU that this slot is below, or empty.
std::string root_port_above(const Reader& reader, const Node& node, const std::string& slot_address) {
  const auto [domain, rest] = cut(slot_address, ':');
  const auto bus = parse_integer(cut(rest, ':').first, 16);
  for (const Gpu& gpu : node.gpus) {
    const Strings& bridges = node.function(gpu.pci).bridges;
    if (bridges.size() < 2 || cut(bridges[0], ':').first != domain) continue;
    const auto first = reader.number(pci_folder(bridges[0]) + "/secondary_bus_number");
    const auto last = reader.number(pci_folder(bridges[0]) + "/subordinate_bus_number");
    if (first.known() && last.known() && bus >= *first && bus <= *last) return bridges[0];
  }
  return "";
}

// A BlueField or a ConnectX-8 has a PCIe switch of its own, and the slot then has that switch's address.
std::string slot_of(const Node& node, const std::string& address) {
  const auto is_on_card = [&](const std::string& bridge) { return node.function(bridge).vendor == vendor_mellanox; };
  Strings on_card = filter(node.function(address).bridges, is_on_card);
  on_card.push_back(address);
  for (const std::string& function : on_card) {
    const auto slot = std::ranges::find(node.slots, pci_slot(function), &PciSlot::address);
    if (slot != node.slots.end()) return slot->name;
  }
  return "";
}

Location location_of(const Facts& facts, const Nic& nic, Code fault) {
  const std::string& card = nic.is_virtual() ? nic.physical_function : nic.pci;
  const Port* port = &nic.port();
  for (const Port& other : nic.ports) {
    if (fault == Code::port_down && other.down() && has(facts.plan.named_ports, &other)) port = &other;
  }
  return {.nic = is_unnamed(nic) ? "" : nic.name,
          .interface = port->interface,
          .slot = slot_of(facts.node, card),
          .pci = card,
          .port_guid = port->guid,
          .mac = port->mac};
}

bool needs_a_technician(const Finding& finding) {
  constexpr std::array faults{Code::port_down,     Code::port_slow,           Code::port_errors,
                              Code::link_degraded, Code::device_count_low,    Code::nic_driver_not_loaded,
                              Code::pcie_errors,   Code::host_loopback_failed};
  // Where a command loads the driver, the card is sound.
  return finding.status >= Status::warn && has(faults, finding.code) && finding.fix.short_command.empty();
}

}  // namespace

std::string Location::text() const {
  Strings parts;
  if (!interface.empty()) parts.push_back(interface);
  if (!slot.empty()) parts.push_back(say("{}slot {} ({})", slot_is_empty ? "empty " : "", slot, pci));
  if (slot.empty() && !pci.empty()) parts.push_back("PCI " + pci);
  if (!port_guid.empty()) parts.push_back("port GUID " + port_guid);
  if (!mac.empty()) parts.push_back("MAC " + mac);
  const std::string name = nic.text();
  return say("{}{}{}", name, name.empty() || parts.empty() ? "" : ": ", join(parts, ", "));
}

// A virtual machine's slots are not those of the chassis, so they are not read.
void read_slots(const Reader& reader, Node& node) {
  if (node.platform.virtual_machine) return;
  const Strings on_bus = reader.list("/sys/bus/pci/devices").value_or({});
  for (const std::string& name : reader.list("/sys/bus/pci/slots").value_or({})) {
    PciSlot slot{.name = name, .address = reader.text(say("/sys/bus/pci/slots/{}/address", name)).value_or("")};
    const auto is_in_slot = [&](const std::string& function) { return function.starts_with(slot.address); };
    if (std::ranges::none_of(on_bus, is_in_slot)) slot.empty_below = root_port_above(reader, node, slot.address);
    if (!slot.address.empty()) node.slots.push_back(slot);
  }
}

void locate_nics(const Facts& facts, std::vector<Finding>& findings) {
  const Node& node = facts.node;
  for (Finding& finding : findings) {
    if (!needs_a_technician(finding)) continue;
    for (const std::string& subject : finding.subjects.texts()) {
      const auto nic = std::ranges::find(node.nics, subject, &Nic::name);
      if (nic != node.nics.end()) {
        finding.locations.push_back(location_of(facts, *nic, finding.code));
      } else if (finding.code == Code::nic_driver_not_loaded) {
        finding.locations.push_back({.slot = slot_of(node, subject), .pci = subject});
      }
    }
  }
}

std::vector<Location> checks::empty_slots_beside(const Node& node, const MissingRail& gap) {
  const Strings& bridges = node.function(gap.gpus.front()->pci).bridges;
  std::vector<Location> empty;
  for (const PciSlot& slot : node.slots) {
    if (has(bridges, slot.empty_below))
      empty.push_back({.slot = slot.name, .pci = slot.address, .slot_is_empty = true});
  }
  return empty;
}

}  // namespace gdr
