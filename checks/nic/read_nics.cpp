// The RDMA devices: what drives each, which card it is on, and its verbs node.
#include <tuple>

#include "checks/host/partial_sight.hpp"
#include "checks/nic/nic.hpp"
#include "gdr/reader.hpp"

namespace gdr {
namespace {

struct NicDriver {
  std::string_view prefix;  // of the driver's name, or of the names that it gives to its devices
  NicFamily family = NicFamily::unknown;
  std::string_view provider;
};

constexpr auto nic_drivers = std::to_array<NicDriver>({
    {"mlx5", NicFamily::mlx5, "mlx5"},
    {"mlx4", NicFamily::mlx4, "mlx4"},
    {"efa", NicFamily::efa, "efa"},
    {"irdma", NicFamily::dmabuf_only, "irdma"},
    {"ice", NicFamily::dmabuf_only, "irdma"},
    {"i40e", NicFamily::dmabuf_only, "irdma"},
    {"bnxt", NicFamily::dmabuf_only, "bnxt_re"},
    {"rxe", NicFamily::no_route, "rxe"},
    {"siw", NicFamily::no_route, "siw"},
    {"hfi1", NicFamily::no_route, "hfi1verbs"},
    {"qib", NicFamily::no_route, "ipathverbs"},
    {"ib_qib", NicFamily::no_route, "ipathverbs"},
    {"scif", NicFamily::no_route, ""},
    {"ib_mthca", NicFamily::no_route, "mthca"},
    {"vmw_pvrdma", NicFamily::no_route, "vmw_pvrdma"},
});

NicDriver nic_driver_named(std::string_view name) {
  const auto fits = [&](const NicDriver& driver) { return name.starts_with(driver.prefix); };
  const auto* found = std::ranges::find_if(nic_drivers, fits);
  return found == nic_drivers.end() ? NicDriver{} : *found;
}

// udev renames devices, so the PCI driver says more than the name. But a software device can sit on any card.
NicDriver identify_driver(const std::string& name, const Answer& path, const PciFunction& function) {
  const NicDriver by_name = nic_driver_named(name);
  if (by_name.family == NicFamily::no_route) return by_name;
  if (contains(path.value_or(""), "/devices/virtual/")) return {.family = NicFamily::no_route};
  const NicDriver by_card = nic_driver_named(function.vendor == vendor_amazon ? "efa" : function.driver.value_or(""));
  return by_card.family == NicFamily::unknown ? by_name : by_card;
}

// The last address in the path: a sub-function hangs below its card.
std::string last_pci_address(const Answer& path) {
  const Strings addresses = filter(split(path.value_or(""), "/"), is_pci_address);
  return addresses.empty() ? "" : addresses.back();
}

std::string read_pci_parent(const Reader& reader, const std::string& folder, const Answer& path) {
  std::string address = last_pci_address(path);
  if (address.empty()) address = last_pci_address(reader.resolve(folder + "/device"));
  if (!address.empty()) return address;
  // A copy that followed the links has no path to go by.
  const Fields event(reader.text(folder + "/device/uevent").value_or(""));
  return parse_pci_address(event.text("PCI_SLOT_NAME")).value_or("");
}

std::string read_physical_function(const Reader& reader, const Node& node, const PciFunction& function) {
  const Answer link = reader.link_target(pci_folder(function.address) + "/physfn");
  if (link.known()) return parse_pci_address(*link).value_or("");
  if (!is_mellanox_virtual_function(function.vendor, function.device) || function.bridges.empty()) return "";
  // Without the link, its parent is the card in the same slot. A guest has no such card.
  const auto parent = std::ranges::find_if(node.rdma_cards, [&](const std::string& address) {
    const PciFunction& card = node.function(address);
    return card.bridges == function.bridges && !is_mellanox_virtual_function(card.vendor, card.device);
  });
  return parent == node.rdma_cards.end() ? "" : *parent;
}

void read_card(const Reader& reader, Node& node, const Answer& path, Nic& nic) {
  const PciFunction& function = read_function(reader, node, nic.pci);
  nic.product = read_product(reader, function);
  const bool is_sub_function = contains(path.value_or(""), ".sf.");
  nic.physical_function = is_sub_function ? nic.pci : read_physical_function(reader, node, function);
  if (nic.is_virtual()) read_function(reader, node, nic.physical_function);
  // A hypervisor may put the functions of unrelated cards into one slot.
  const bool given_to_guest = !nic.is_virtual() && (is_mellanox_virtual_function(function.vendor, function.device) ||
                                                    function.vendor == vendor_amazon);
  nic.card = given_to_guest ? nic.pci : pci_slot(nic.uplink());
}

Observed<std::string> read_efa_peer_client(const Reader& reader, const std::string& device) {
  Answer client = reader.text(device + "/p2p");
  if (client.absent() && reader.text(device + "/gdr").is("1")) return {"NVIDIA", device + "/gdr"};
  return client;
}

Nic read_nic(const Reader& reader, Node& node, const std::string& name) {
  const std::string folder = nic_folder(name);
  const Answer path = reader.resolve(folder);
  Nic nic{.name = name,
          .pci = read_pci_parent(reader, folder, path),
          .card = name,
          .firmware = reader.text(folder + "/fw_ver").value_or(""),
          .board_id = reader.text(folder + "/board_id").value_or("")};
  if (!nic.pci.empty()) {
    read_card(reader, node, path, nic);
    nic.interfaces = reader.list(folder + "/device/net").value_or({});
  }
  // Soft RoCE names the interface that it runs on.
  if (nic.interfaces.empty()) nic.interfaces = words(reader.text(folder + "/parent").value_or(""));
  const NicDriver driver = identify_driver(name, path, node.function(nic.pci));
  nic.family = driver.family;
  nic.provider = driver.provider;
  if (nic.family == NicFamily::efa) nic.efa_peer_client = read_efa_peer_client(reader, folder + "/device");
  return nic;
}

void read_ports(const Reader& reader, Nic& nic) {
  const std::string folder = nic_folder(nic.name) + "/ports";
  for (const std::string& number : reader.list(folder).value_or({})) {
    nic.ports.push_back(read_port(reader, nic, say("{}/{}", folder, number)));
  }
}

bool nic_comes_first(const Nic& a, const Nic& b) {
  if (a.pci == b.pci) return natural_less(a.name, b.name);
  const auto place = [](const Nic& nic) {
    return std::tuple(nic.pci.empty(), nic.pci.size(), std::string_view(nic.pci));
  };
  return place(a) < place(b);
}

void read_verbs_nodes(const Reader& reader, Node& node) {
  const auto verbs = reader.list("/sys/class/infiniband_verbs");
  node.stack.verbs_running = verbs.then([](const Strings&) { return std::optional(true); });
  std::map<std::string, std::string> entries;  // by the name of the RDMA device
  for (const std::string& entry : verbs.value_or({})) {
    if (!entry.starts_with("uverbs")) continue;
    entries[reader.text(say("{}/{}/ibdev", verbs.source(), entry)).value_or("")] = entry;
  }
  for (Nic& nic : node.nics) {
    const auto entry = entries.find(nic.name);
    if (entry == entries.end()) continue;
    nic.node = read_device_node(reader, "/dev/infiniband/" + entry->second);
    if (node.source->calls_drivers)
      nic.verbs_abi = reader.number(say("{}/{}/abi_version", verbs.source(), entry->second));
  }
}

}  // namespace

void read_nics(const Reader& reader, Node& node) {
  auto names = reader.list("/sys/class/infiniband");
  // Its entries are links, like those of the bus. A copy that lost the bus's links has lost these too.
  if (names.is(Strings{}) && node.source->may_lack_links && !node.bus_identified.is(true)) {
    names = {Gap::not_captured, names.source()};
  }
  node.nics_listed = names.then([](const Strings& listed) { return std::optional(!has(listed, and_maybe_more)); });
  for (const std::string& name : names.value_or({})) {
    if (name != and_maybe_more) node.nics.push_back(read_nic(reader, node, name));
  }
  std::ranges::sort(node.nics, nic_comes_first);
  set_nvswitch_ports_aside(reader, node);
  for (Nic& nic : node.nics) read_ports(reader, nic);
  read_verbs_nodes(reader, node);
  node.stack.providers = reader.list("/etc/libibverbs.d");
}

}  // namespace gdr
