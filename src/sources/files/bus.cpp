#include "sources/files/bus.hpp"

#include "base/algorithms.hpp"
#include "base/numbers.hpp"
#include "checks/nic/nic.hpp"
#include "sources/files/outputs/output.hpp"

namespace gdr::files {
namespace {

Stated derived_id(const Stated& from, int id) { return derived(from, say("{:04x}", id)); }

// For names that are newer than this machine's pci.ids, or where it has none. Only the family matters.
int device_by_family(int vendor, std::string_view name) {
  constexpr auto families = std::to_array<std::pair<std::string_view, int>>({{"Elastic Fabric Adapter", 0xefa0},
                                                                             {"Data Direct", 0x2100},
                                                                             {"Virtual Function", 0x101e},
                                                                             {"BlueField", 0xa2dc},
                                                                             {"ConnectX-3", 0x1003},
                                                                             {"ConnectX-4", 0x1013},
                                                                             {"ConnectX-5", 0x1017},
                                                                             {"ConnectX-6 Dx", 0x101d},
                                                                             {"ConnectX-6 Lx", 0x101f},
                                                                             {"ConnectX-6", 0x101b},
                                                                             {"ConnectX-7", 0x1021},
                                                                             {"ConnectX-8", 0x1023},
                                                                             {"ConnectX", 0x1025}});
  if (vendor != vendor_mellanox && vendor != vendor_amazon) return 0;
  for (const auto& [family, device] : families) {
    if (contains(name, family)) return device;
  }
  return 0;
}

void take_ids_from_name(ShownFunction& function) {
  const std::string& name = function.name.value;
  const int vendor = vendor_named(name);
  function.vendor = derived_id(function.name, vendor);
  const std::string_view last_word = std::string_view(name).substr(name.rfind(' ') + 1);
  if (name.ends_with(say("Device {}", last_word)) && consists_of(last_word, hex_digits)) {
    function.device = derived(function.name, last_word);
    return;
  }
  // Searching pci.ids takes a moment for each vendor, so it is done only where a check asks for the id.
  const bool is_gpu_or_nic = !function.pci_class || vendor == vendor_mellanox ||
                             has(std::array{0x02, 0x03, 0x12}, function.pci_class.hex() >> 8);
  const bool matters = vendor != 0 && !function.buses && is_gpu_or_nic;
  const int listed = matters ? pci_device_at_end_of(vendor, name) : 0;
  function.device = derived_id(function.name, listed != 0 ? listed : device_by_family(vendor, name));
}

// lspci -t gives no class.
std::string_view likely_class(const std::string& address, const ShownFunction& function) {
  constexpr std::array nvswitches{0x1ac2, 0x1af1, 0x22a3};
  const int vendor = function.vendor.hex();
  const int device = function.device.hex();
  if (function.buses) return "0604";
  if (vendor == vendor_nvidia && has(nvswitches, device)) return "0680";
  if (vendor == vendor_nvidia && address.ends_with(":00.0") && !function.on_root_bus) return "0302";
  return device != 0 && identify_rdma_card(vendor, device) ? "0280" : "";
}

void add_driven_function(Shown& shown, const std::string& address, const Stated& driver) {
  const bool is_gpu = driver.value == "nvidia";
  ShownFunction& function = shown.functions[address];
  if (function.listed) return;
  function.listed = derived(driver, address);
  function.vendor = derived_id(driver, is_gpu ? vendor_nvidia : vendor_mellanox);
  function.pci_class = derived(driver, is_gpu ? "0302" : "0280");
  if (!is_gpu) function.driver = driver;
}

int bus_of(const std::string& address) {
  return static_cast<int>(parse_integer(cut(cut(address, ':').second, ':').first, 16).value_or(0));
}

struct BridgeAbove {
  std::string address;
  bool is_next = false;  // the bus is the first behind it
};

// By bus, such as "0000:1a".
std::map<std::string, BridgeAbove> bridges_above_buses(const Shown& shown) {
  std::map<std::string, BridgeAbove> bridges;
  for (const auto& [address, function] : shown.functions) {
    const auto [first, last] = cut(function.buses.value, '-');
    const auto first_bus = parse_integer(first, 16).value_or(0) & 0xff;
    const auto last_bus = parse_integer(last, 16).value_or(0) & 0xff;
    // A bridge further down has a later address, and so takes its buses from those above it.
    for (auto bus = first_bus; bus <= last_bus && first_bus > bus_of(address); ++bus)
      bridges[say("{}:{:02x}", cut(address, ':').first, bus)] = {address, bus == first_bus};
  }
  return bridges;
}

bool shows_every_bridge(const Shown& shown) {
  const auto lacks_buses = [](const auto& entry) { return entry.second.pci_class.is("0604") && !entry.second.buses; };
  return shown.whole_bus && std::ranges::none_of(shown.functions, lacks_buses);
}

std::string root_in(const std::string& folder) { return split(folder, "/").at(2); }

void share_numa_nodes(Shown& shown, const Folders& folders) {
  std::map<std::string, Stated> by_root;
  for (const auto& [address, folder] : folders) fill(by_root[root_in(folder)], shown.functions.at(address).numa_node);
  for (const auto& [address, folder] : folders) fill(shown.functions.at(address).numa_node, by_root[root_in(folder)]);
}

}  // namespace

void identify_functions(Shown& shown) {
  for (auto& [address, function] : shown.functions) {
    if (!function.vendor && function.name) take_ids_from_name(function);
    // A tree gives no name to a bridge.
    if (function.buses) fill(function.vendor, derived_id(function.buses, 0));
    if (!function.pci_class && function.vendor && !likely_class(address, function).empty())
      function.pci_class = derived(function.vendor, likely_class(address, function));
  }
  for (const auto& [path, copy] : shown.copies) {
    const auto address = parse_pci_address(base_name(path.substr(0, path.rfind('/'))));
    if (address && path.ends_with("/information") && !shown.whole_bus)
      add_driven_function(shown, *address, derived(copy, "nvidia"));
    if (address && path.ends_with("/numa_node") && shown.functions.contains(*address))
      fill(shown.functions.at(*address).numa_node, copy);
  }
  if (shown.whole_bus) return;
  for (const auto& [address, driver] : shown.log.drivers) add_driven_function(shown, address, driver);
}

Folders place_functions(Shown& shown) {
  const auto bridges = bridges_above_buses(shown);
  const bool complete = shows_every_bridge(shown);
  Folders folders;
  // A bridge has an earlier address than all that is behind it.
  for (const auto& [address, function] : shown.functions) {
    const std::string bus = address.substr(0, address.rfind(':'));
    const BridgeAbove* above = bridges.contains(bus) ? &bridges.at(bus) : nullptr;
    if (above && (above->is_next || complete) && folders.contains(above->address)) {
      folders[address] = say("{}/{}", folders.at(above->address), address);
    } else if (!above && (complete || function.on_root_bus || bus_of(address) == 0)) {
      folders[address] = say("/sys/devices/pci{}/{}", bus, address);
    }
  }
  share_numa_nodes(shown, folders);
  return folders;
}

// Real hardware has no emulated chipset, and no GPU without a port above it.
Stated sign_of_hypervisor(const Shown& shown, const Folders& folders) {
  constexpr std::array emulating_vendors{0x1af4, 0x1b36, 0x15ad, 0x5853};
  for (const auto& [address, function] : shown.functions) {
    const bool is_440fx =
        (function.vendor.is("8086") && function.device.is("1237")) || contains(function.name.value, "440FX");
    const bool is_on_root_bus = folders.contains(address) && split(folders.at(address), "/").size() == 4;
    const bool is_emulated = has(emulating_vendors, function.vendor.hex()) &&
                             !function.pci_class.value.starts_with("02") && !function.pci_class.value.starts_with("01");
    if (is_440fx || is_emulated || (is_nvidia_gpu(function) && is_on_root_bus)) return function.listed;
  }
  return shown.hypervisor;
}

std::string model_in_name(const ShownFunction& function) {
  std::string name = function.name.value;
  for (const char* vendor : {"NVIDIA Corporation ", "Mellanox Technologies ", "Intel Corporation ", "Amazon.com, Inc. ",
                             "Advanced Micro Devices, Inc. [AMD/ATI] ", "Broadcom Inc. and subsidiaries "}) {
    name = replace_all(name, vendor, "");
  }
  return name.starts_with("Device") ? "" : name;
}

bool is_nvidia_gpu(const ShownFunction& function) {
  return function.vendor.hex() == vendor_nvidia && is_one_of(function.pci_class.value, {"0300", "0302", "0380"});
}

Strings nvidia_gpus(const Shown& shown) {
  Strings gpus;
  for (const auto& [address, function] : shown.functions) {
    if (is_nvidia_gpu(function)) gpus.push_back(address);
  }
  std::ranges::stable_sort(gpus, {}, [](const std::string& address) { return address.size(); });
  return gpus;
}

}  // namespace gdr::files
