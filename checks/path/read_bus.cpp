// Finds the GPUs and the RDMA cards among the functions on the bus.
#include "checks/host/partial_sight.hpp"
#include "checks/nic/nic.hpp"
#include "gdr/reader.hpp"

namespace gdr {
namespace {

constexpr int unread_vendor = -1;
constexpr int vendor_habana = 0x1da3;
constexpr int data_direct_device = 0x2100;

constexpr int class_vga = 0x0300;
constexpr int class_3d = 0x0302;
constexpr int class_display = 0x0380;
constexpr int class_other_bridge = 0x0680;
constexpr int class_accelerator = 0x1200;
constexpr int class_old_infiniband = 0x0c06;
constexpr int base_class_network = 0x02;

bool is_gpu_class(int pci_class) {
  return has(std::array{class_vga, class_3d, class_display, class_accelerator}, pci_class);
}

bool is_network_class(int pci_class) {
  return pci_class >> 8 == base_class_network || pci_class == class_old_infiniband;
}

bool is_foreign_gpu(int vendor, int pci_class, int device) {
  constexpr std::array old_management_chips{0x4752, 0x5159, 0x515e};
  if (vendor == vendor_amd) return !has(old_management_chips, device);
  return (vendor == vendor_intel || vendor == vendor_habana) && pci_class != class_vga;
}

// What has been found on the bus so far, beyond what goes straight into the node.
struct Census {
  Strings nvidia_gpus;
  Strings amd_gpus;
  Strings virtual_functions;
};

void classify_function(const Reader& reader, const std::string& address, int vendor, Node& node, Census& census) {
  const bool maybe_nvidia = vendor == unread_vendor || vendor == vendor_nvidia;
  const int device = maybe_nvidia ? 0 : read_pci_id(reader, address, "device");
  if (vendor == vendor_mellanox && device == data_direct_device) {
    node.data_direct_functions.push_back(address);
    return;
  }
  if (is_mellanox_virtual_function(vendor, device)) {
    census.virtual_functions.push_back(address);
    return;
  }
  const auto full_class = reader.number(pci_folder(address) + "/class", 16);
  const auto pci_class = static_cast<int>(full_class.value_or(0) >> 8 & 0xffff);
  const bool may_be_gpu = maybe_nvidia && (!full_class.known() || is_gpu_class(pci_class));
  if (vendor == unread_vendor || !full_class.known()) {
    node.every_id_read = false;
    if (may_be_gpu && !has(census.nvidia_gpus, address)) node.bus_identified = {false, pci_folder(address)};
  } else if (may_be_gpu) {
    census.nvidia_gpus.push_back(address);
  } else if (vendor == vendor_nvidia && pci_class == class_other_bridge) {
    ++node.nvswitches;
  } else if (is_gpu_class(pci_class) && is_foreign_gpu(vendor, pci_class, device)) {
    node.foreign_gpus.push_back(address);
    if (vendor == vendor_amd && pci_class != class_vga) census.amd_gpus.push_back(address);
  } else if (const auto card = identify_rdma_card(vendor, device); card && is_network_class(pci_class)) {
    Strings& cards = card->optional_feature ? node.optional_rdma_cards : node.rdma_cards;
    cards.push_back(address);
  }
}

// Reads as little of each function as will do: a server has hundreds, and with SR-IOV thousands.
void classify_functions(const Reader& reader, const Strings& addresses, Node& node, Census& census) {
  Strings intel;
  for (const std::string& address : filter(addresses, is_pci_address)) {
    const auto vendor = static_cast<int>(reader.number(pci_folder(address) + "/vendor", 16).value_or(unread_vendor));
    if (vendor == vendor_intel) {
      intel.push_back(address);
    } else {
      classify_function(reader, address, vendor, node, census);
    }
  }
  // Most are parts of the CPU. They matter only as the explanation of an empty result.
  if (census.nvidia_gpus.empty() || (node.rdma_cards.empty() && census.virtual_functions.empty())) {
    for (const std::string& address : intel) classify_function(reader, address, vendor_intel, node, census);
  }
  // On the host, a virtual function without an RDMA device belongs to a guest or a container.
  if (node.rdma_cards.empty()) node.rdma_cards = census.virtual_functions;
}

// The paths of AMD's GPUs can be judged from files. Beside NVIDIA's, one of AMD's only drives a display.
void list_gpus(const Census& census, const Strings& driven, Node& node) {
  const GpuVendor vendor = census.nvidia_gpus.empty() ? GpuVendor::amd : GpuVendor::nvidia;
  Strings addresses = census.nvidia_gpus;
  std::ranges::sort(addresses, {}, [](const std::string& address) { return std::pair(address.size(), address); });
  addresses.erase(std::unique(addresses.begin(), addresses.end()), addresses.end());
  for (const std::string& address : vendor == GpuVendor::amd ? census.amd_gpus : addresses) {
    node.gpus.push_back(
        {.pci = address, .vendor = vendor, .known_to_driver = has(driven, address), .index = node.gpus.size()});
  }
}

}  // namespace

void read_bus(const Reader& reader, Node& node) {
  const auto listing = reader.list("/sys/bus/pci/devices");
  const Strings driven = filter(reader.list("/proc/driver/nvidia/gpus").value_or({}), [&](const std::string& address) {
    return is_pci_address(address) && (!listing.known() || has(*listing, address));
  });
  // Every entry is a link, so a copy that dropped links shows an empty bus.
  node.bus_identified = listing.then([&](const Strings& addresses) {
    const bool lost_its_links = addresses.empty() && node.source->may_lack_links;
    return std::optional(!lost_its_links && !has(addresses, and_maybe_more));
  });
  Census census{.nvidia_gpus = driven};
  classify_functions(reader, listing.value_or({}), node, census);
  list_gpus(census, driven, node);
  node.platform.data_direct = !node.data_direct_functions.empty();
  for (const Strings* addresses : {&node.rdma_cards, &node.optional_rdma_cards, &node.data_direct_functions}) {
    for (const std::string& address : *addresses) read_function(reader, node, address);
  }
}

}  // namespace gdr
