// One PCI function: its ids, its place in the tree, its link and its driver.
#include <cstdlib>

#include "base/limits.hpp"
#include "checks/host/partial_sight.hpp"
#include "checks/path/pci_config.hpp"
#include "gdr/reader.hpp"

namespace gdr {
namespace {

constexpr int vendor_broadcom_switch = 0x1000;

Link read_link(const Reader& reader, const std::string& prefix) {
  const double speed = std::strtod(reader.text(prefix + "_link_speed").value_or("").c_str(), nullptr);
  const auto width = reader.number(prefix + "_link_width").value_or(0);
  return {.speed = speed > 0 && speed < 1000 ? static_cast<int>(speed * 10) : 0,
          .width = width > 0 && width <= 32 ? static_cast<int>(width) : 0};
}

// The last host bridge in the path counts: Intel VMD nests one under another.
void place_in_tree(PciFunction& function, const std::string& path) {
  std::string folder;
  for (const std::string& part : split(path, "/")) {
    folder += "/" + part;
    if (part.starts_with("pci") && contains(part, ":")) {
      function.root = folder;
      function.bridges.clear();
    } else if (part != function.address && is_pci_address(part)) {
      function.bridges.push_back(part);
    }
  }
  if (function.bridges.size() > limits::pci_depth) function.root.clear();
  if (function.root.empty()) function.bridges.clear();
}

PciFunction describe_function(const Reader& reader, const std::string& address) {
  const std::string folder = pci_folder(address);
  PciFunction function{.address = address,
                       .vendor = read_pci_id(reader, address, "vendor"),
                       .device = read_pci_id(reader, address, "device")};
  place_in_tree(function, reader.resolve(folder).value_or(""));
  function.numa = static_cast<int>(reader.number(folder + "/numa_node").value_or(-1));
  function.link = read_link(reader, folder + "/current");
  function.max_link = read_link(reader, folder + "/max");
  return function;
}

Observed<int> read_acs_control(const Reader& reader, const std::string& address) {
  const Answer config = reader.ask(Kind::pci_config, pci_folder(address) + "/config");
  if (!config.known()) return {Gap::denied, config.source()};
  const Observed<int> control = decode_excerpt(*config).acs_control;
  if (!control.known()) return {control.gap(), config.source()};
  return {*control, config.source()};
}

PciFunction describe_bridge(const Reader& reader, const std::string& address) {
  PciFunction bridge = describe_function(reader, address);
  bridge.acs_control = read_acs_control(reader, address);
  const bool is_upstream_port = bridge.bridges.size() % 2 == 1;
  if (bridge.vendor == vendor_broadcom_switch && is_upstream_port) {
    bridge.subsystem_vendor = read_pci_id(reader, address, "subsystem_vendor");
    bridge.subsystem_device = read_pci_id(reader, address, "subsystem_device");
    bridge.switch_links = reader.list("/sys/kernel/pci_switch_link/virtual_switch_links/" + address).value_or({});
  }
  return bridge;
}

void read_stated_distances(const Reader& reader, PciFunction& function) {
  const Fields stated(reader.text(pci_folder(function.address) + stated_distances_file).value_or(""));
  for (const auto& [other, word] : stated.all()) {
    if (const auto apart = from_name<Distance>(word)) function.stated_distances.emplace(other, *apart);
  }
}

}  // namespace

int read_pci_id(const Reader& reader, const std::string& address, const char* name) {
  return static_cast<int>(reader.number(pci_folder(address) + "/" + name, 16).value_or(0) & 0xffff);
}

const PciFunction& read_function(const Reader& reader, Node& node, const std::string& address) {
  if (const auto found = node.pci.find(address); found != node.pci.end()) return found->second;
  const std::string folder = pci_folder(address);
  PciFunction function = describe_function(reader, address);
  const bool place_in_doubt = function.root.empty() || function.numa < 0;
  if (place_in_doubt && !node.source->shows_a_process) read_stated_distances(reader, function);
  function.driver = reader.link_target(folder + "/driver");
  function.iommu_type = reader.text(folder + "/iommu_group/type");
  if (node.platform.data_direct) {
    function.iommu_group =
        reader.link_target(folder + "/iommu_group").then([](const std::string& name) { return parse_integer(name); });
  }
  for (const std::string& bridge : function.bridges) {
    if (!node.pci.contains(bridge)) node.pci.emplace(bridge, describe_bridge(reader, bridge));
  }
  return node.pci.emplace(address, std::move(function)).first->second;
}

std::string read_product(const Reader& reader, const PciFunction& function) {
  if (function.vendor == 0) return "";
  const std::string id = say("{:04x}:{:04x}", function.vendor, function.device);
  // "MT2910 Family [ConnectX-7]": people know the part in brackets.
  const std::string name = reader.ask(Kind::pci_name, id).value_or(id);
  return contains(name, "[") ? std::string(cut(cut(name, '[').second, ']').first) : name;
}

}  // namespace gdr
