#include <cstdlib>

#include "gdr/base/limits.hpp"
#include "model/pci_config.hpp"
#include "model/reader.hpp"

namespace gdr {
namespace {

constexpr int vendor_amd = 0x1002, vendor_habana = 0x1da3, vendor_broadcom_switch = 0x1000;
constexpr int class_vga = 0x0300, class_3d = 0x0302, class_display = 0x0380, class_accelerator = 0x1200;
constexpr int data_direct_device = 0x2100, omni_path_device = 0x24f0;

int read_id(const Reader& reader, const std::string& address, const char* name) {
  return static_cast<int>(reader.number(pci_folder(address) + "/" + name, 16).value_or(0));
}

bool is_gpu_class(std::int64_t kind) {
  return has(std::array{class_vga, class_3d, class_display, class_accelerator}, kind);
}
bool is_network_class(std::int64_t kind) { return kind >> 8 == 0x02 || kind == 0x0c06; }

bool is_foreign_gpu(std::int64_t vendor, std::int64_t kind, int device) {
  constexpr std::array old_management_chips{0x4752, 0x5159, 0x515e};
  if (vendor == vendor_amd) return !has(old_management_chips, device);
  return (vendor == vendor_intel || vendor == vendor_habana) && kind != class_vga;
}

// Cards that exist for RDMA. Ethernet cards that merely can do it count once they have an RDMA device.
bool is_rdma_card(std::int64_t vendor, int device) {
  const bool spectrum_switch = device >> 12 == 0xc;
  return (vendor == vendor_mellanox && !spectrum_switch) || (vendor == vendor_amazon && device >> 4 == 0xefa) ||
         (vendor == vendor_intel && device == omni_path_device);
}

bool is_virtual_function(int mellanox_device) {
  return mellanox_device == 0x1004 ||
         (mellanox_device >= 0x1012 && mellanox_device <= 0x101e && mellanox_device % 2 == 0);
}

Link read_link(const Reader& reader, const std::string& prefix) {
  const double speed = std::strtod(reader.text(prefix + "_link_speed").value_or("").c_str(), nullptr);
  const auto width = reader.number(prefix + "_link_width").value_or(0);
  return {speed > 0 && speed < 1000 ? static_cast<int>(speed * 10) : 0,
          width > 0 && width <= 32 ? static_cast<int>(width) : 0};
}

// The last host bridge in the path counts: Intel VMD nests one under another.
void place(PciFunction& function, const std::string& path) {
  std::string folder;
  for (const std::string& part : split(path, "/")) {
    folder += "/" + part;
    if (part.starts_with("pci") && contains(part, ":")) {
      function.root = folder;
      function.bridges.clear();
    } else if (part != function.address && parse_pci_address(part) == part) {
      function.bridges.push_back(part);
    }
  }
  if (function.bridges.size() > limits::pci_depth) function.root.clear();
  if (function.root.empty()) function.bridges.clear();
}

PciFunction describe(const Reader& reader, const std::string& address) {
  const std::string folder = pci_folder(address);
  PciFunction function{
      .address = address, .vendor = read_id(reader, address, "vendor"), .device = read_id(reader, address, "device")};
  place(function, reader.resolve(folder).value_or(""));
  function.numa = static_cast<int>(reader.number(folder + "/numa_node").value_or(-1));
  function.link = read_link(reader, folder + "/current");
  function.max_link = read_link(reader, folder + "/max");
  return function;
}

PciFunction describe_bridge(const Reader& reader, const std::string& address) {
  PciFunction bridge = describe(reader, address);
  const Answer config = reader.ask(Kind::pci_config, pci_folder(address) + "/config");
  const Observed<int> control = config.known() ? decode_excerpt(*config).acs_control : Observed<int>(Gap::denied);
  bridge.acs_control =
      control.known() ? Observed<int>(*control, config.source()) : Observed<int>(control.gap(), config.source());
  if (bridge.vendor == vendor_broadcom_switch && bridge.bridges.size() % 2 == 1) {
    bridge.subsystem_vendor = read_id(reader, address, "subsystem_vendor");
    bridge.subsystem_device = read_id(reader, address, "subsystem_device");
    bridge.switch_links = reader.list("/sys/kernel/pci_switch_link/virtual_switch_links/" + address).value_or({});
  }
  return bridge;
}

// Sorts the functions on the bus, reading as little of each as will do: a server has hundreds, and with SR-IOV
// thousands.
class Census {
 public:
  Census(const Reader& reader, Node& node, Strings driven) : reader_(reader), node_(node), gpus_(std::move(driven)) {}

  // Returns the NVIDIA GPUs.
  Strings take(const Strings& addresses) {
    Strings intel;
    for (const std::string& address : addresses) {
      if (parse_pci_address(address) != address) continue;
      const auto vendor = reader_.number(pci_folder(address) + "/vendor", 16);
      vendor.is(vendor_intel) ? intel.push_back(address) : classify(address, vendor.optional());
    }
    // Most are parts of the CPU. They matter only as the explanation of an empty result.
    if (gpus_.empty() || (node_.rdma_cards.empty() && virtual_functions_.empty())) {
      for (const std::string& address : intel) classify(address, vendor_intel);
    }
    // On the host, a virtual function without an RDMA device is merely someone else's.
    if (node_.rdma_cards.empty()) node_.rdma_cards = virtual_functions_;
    std::ranges::sort(gpus_, [](const std::string& a, const std::string& b) {
      return std::pair(a.size(), a) < std::pair(b.size(), b);
    });
    return gpus_;
  }

 private:
  void classify(const std::string& address, std::optional<std::int64_t> vendor) {
    const int device = vendor && vendor != vendor_nvidia ? read_id(reader_, address, "device") : 0;
    if (vendor == vendor_mellanox && device == data_direct_device) node_.platform.data_direct = true;
    if (vendor == vendor_mellanox && is_virtual_function(device)) return virtual_functions_.push_back(address);
    const auto full_class = reader_.number(pci_folder(address) + "/class", 16);
    const std::int64_t kind = full_class.value_or(0) >> 8;
    const bool may_be_gpu =
        vendor.value_or(vendor_nvidia) == vendor_nvidia && (!full_class.known() || is_gpu_class(kind));
    if (!vendor || !full_class.known()) {
      node_.every_id_read = false;
      if (may_be_gpu && !has(gpus_, address)) node_.bus_identified = {false, pci_folder(address)};
    } else if (may_be_gpu) {
      add_once(gpus_, address);
    } else if (is_gpu_class(kind) && is_foreign_gpu(*vendor, kind, device)) {
      node_.foreign_gpus.push_back(address);
    } else if (is_network_class(kind) && is_rdma_card(*vendor, device)) {
      node_.rdma_cards.push_back(address);
    }
  }

  const Reader& reader_;
  Node& node_;
  Strings gpus_, virtual_functions_;
};

}  // namespace

const PciFunction& read_function(const Reader& reader, Node& node, const std::string& address) {
  if (const auto found = node.pci.find(address); found != node.pci.end()) return found->second;
  PciFunction function = describe(reader, address);
  function.driver = reader.resolve(pci_folder(address) + "/driver").then([](const std::string& path) {
    return std::optional(std::string(base_name(path)));
  });
  function.iommu_type = reader.text(pci_folder(address) + "/iommu_group/type");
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

void read_bus(const Reader& reader, Node& node) {
  const auto listing = reader.list("/sys/bus/pci/devices");
  const Strings driven = filter(reader.list("/proc/driver/nvidia/gpus").value_or({}), [&](const std::string& address) {
    return parse_pci_address(address) == address && (!listing.known() || has(*listing, address));
  });
  node.bus_identified = listing.then(
      [&](const Strings& addresses) { return std::optional(!addresses.empty() || node.mode != Mode::sysroot); });
  for (const std::string& address : Census(reader, node, driven).take(listing.value_or({}))) {
    node.gpus.push_back({.pci = address, .known_to_driver = has(driven, address), .index = node.gpus.size()});
  }
  for (const std::string& address : node.rdma_cards) read_function(reader, node, address);
}

}  // namespace gdr
