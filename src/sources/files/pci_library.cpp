#include "sources/files/pci_library.hpp"

extern "C" {
#include <pci/pci.h>
}
#include <sys/mman.h>

#include "os/handles.hpp"
#include "os/shared_library.hpp"

namespace gdr::files {
namespace {

const SharedLibrary& libpci() {
  static const SharedLibrary library("libpci.so.3");
  return library;
}

#define GDR_PCI(name) libpci()[GDR_SYMBOL(pci_##name)]

// libpci's error callback must not return.
void throw_libpci_error(char* /*format*/, ...) { throw std::runtime_error("libpci failed; is its pci.ids damaged?"); }
void ignore_libpci_message(char* /*format*/, ...) {}

std::shared_ptr<pci_access> new_access() {
  std::shared_ptr<pci_access> access(GDR_PCI(alloc)(), GDR_PCI(cleanup));
  access->error = reinterpret_cast<decltype(access->error)>(throw_libpci_error);
  access->warning = access->debug = ignore_libpci_message;
  return access;
}

// The link's capability and status registers share this layout.
Link link_in_register(int word) {
  constexpr std::array speeds{0, 25, 50, 80, 160, 320, 640, 1280};
  const auto speed = static_cast<std::size_t>(word & PCI_EXP_LNKSTA_SPEED);
  return {.speed = speed < speeds.size() ? speeds.at(speed) : 0, .width = (word & PCI_EXP_LNKSTA_WIDTH) >> 4};
}

void decode_capabilities_of(pci_dev* function, std::size_t size, DecodedConfig& decoded) {
  constexpr std::size_t basic_size = 256;
  constexpr std::size_t extended_size = 4096;
  const auto word = [&](const pci_cap* capability, int offset) -> int {
    return GDR_PCI(read_word)(function, static_cast<int>(capability->addr) + offset);
  };
  if (size < basic_size) return;
  const pci_cap* express = GDR_PCI(find_cap)(function, PCI_CAP_ID_EXP, PCI_CAP_NORMAL);
  if (express) {
    decoded.is_root_port = (word(express, PCI_EXP_FLAGS) & PCI_EXP_FLAGS_TYPE) >> 4 == PCI_EXP_TYPE_ROOT_PORT;
    decoded.link = link_in_register(word(express, PCI_EXP_LNKSTA));
    decoded.max_link = link_in_register(word(express, PCI_EXP_LNKCAP));
  }
  if (express && size < extended_size) return;
  const pci_cap* acs = express ? GDR_PCI(find_cap)(function, PCI_EXT_CAP_ID_ACS, PCI_CAP_EXTENDED) : nullptr;
  decoded.acs_control = acs ? Observed<int>(word(acs, PCI_ACS_CTRL)) : Observed<int>(Gap::absent);
}

DecodedConfig decode_function(pci_dev* function, std::size_t size) {
  constexpr int no_answer = 0xffff;
  const auto byte = [&](int offset) -> int { return GDR_PCI(read_byte)(function, offset); };
  const auto word = [&](int offset) -> int { return GDR_PCI(read_word)(function, offset); };
  DecodedConfig decoded{
      .vendor = word(PCI_VENDOR_ID), .device = word(PCI_DEVICE_ID), .pci_class = word(PCI_CLASS_DEVICE)};
  // A virtual function's ids read as ones too, but not its class.
  decoded.all_ones = decoded.vendor == no_answer && decoded.pci_class == no_answer;
  if (decoded.all_ones) return decoded;
  if ((byte(PCI_HEADER_TYPE) & 0x7f) == PCI_HEADER_TYPE_BRIDGE)
    decoded.buses = {byte(PCI_SECONDARY_BUS), byte(PCI_SUBORDINATE_BUS)};
  decode_capabilities_of(function, size, decoded);
  return decoded;
}

const char* look_up_device(int vendor, int device, bool asks_udev = false) {
  static const std::shared_ptr<pci_access> access = new_access();
  static const auto look_up = GDR_PCI(lookup_name);
  static std::array<char, 256> buffer{};
  const int flags = PCI_LOOKUP_DEVICE | PCI_LOOKUP_NO_NUMBERS | (asks_udev ? 0 : PCI_LOOKUP_NO_HWDB);
  return look_up(access.get(), buffer.data(), buffer.size(), flags, vendor, device);
}

}  // namespace

// libpci reads dumps only from a file, so it gets one that is in memory.
std::optional<DecodedConfig> decode_config_dump(const Strings& rows) {
  constexpr std::size_t bytes_in_row = 16;
  const Fd dump(memfd_create("config", MFD_CLOEXEC));
  std::string path = say("/proc/self/fd/{}", dump.get());
  const bool written = dump && write_all(dump.get(), say("00:00.0 function\n{}\n", join(rows, "\n")));
  if (!libpci() || !written || ::access(path.c_str(), R_OK) != 0) return std::nullopt;
  const std::shared_ptr<pci_access> access = new_access();
  std::string parameter = "dump.name";
  access->method = PCI_ACCESS_DUMP;
  GDR_PCI(set_param)(access.get(), parameter.data(), path.data());
  GDR_PCI(init)(access.get());
  return decode_function(access->devices, rows.size() * bytes_in_row);
}

std::string pci_device_name(int vendor, int device, bool asks_udev) {
  const char* name = libpci() ? look_up_device(vendor, device, asks_udev) : nullptr;
  return name ? name : "";
}

int pci_device_at_end_of(int vendor, std::string_view text) {
  constexpr int last_id = 0xfffe;
  static std::map<int, std::map<std::string, int, std::less<>>> by_vendor;
  const auto [names, is_new] = by_vendor.try_emplace(vendor);
  for (int device = 1; is_new && libpci() && device <= last_id; ++device) {
    if (const char* name = look_up_device(vendor, device)) names->second.emplace(name, device);
  }
  for (; !text.empty(); text = cut(text, ' ').second) {
    if (const auto found = names->second.find(text); found != names->second.end()) return found->second;
  }
  return 0;
}

#undef GDR_PCI

}  // namespace gdr::files
