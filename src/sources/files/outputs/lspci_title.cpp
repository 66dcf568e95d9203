// What lspci's listing and its tree have in common.

#include "base/algorithms.hpp"
#include "base/phrases.hpp"
#include "checks/path/pci.hpp"
#include "sources/files/outputs/output.hpp"

namespace gdr::files {
namespace {

std::string_view without_revision(std::string_view text) {
  return trim(text.substr(0, std::min(text.find(" (rev "), text.find(" (prog-if "))));
}

// Only the classes that a check tells apart. Any other is "unassigned".
std::string_view class_named(std::string_view name) {
  static const std::map<std::string_view, std::string_view> classes{{"vga compatible controller", "0300"},
                                                                    {"3d controller", "0302"},
                                                                    {"display controller", "0380"},
                                                                    {"processing accelerators", "1200"},
                                                                    {"ethernet controller", "0200"},
                                                                    {"infiniband controller", "0207"},
                                                                    {"fabric controller", "0208"},
                                                                    {"network controller", "0280"},
                                                                    {"infiniband", "0c06"},
                                                                    {"host bridge", "0600"},
                                                                    {"isa bridge", "0601"},
                                                                    {"pci bridge", "0604"},
                                                                    {"bridge", "0680"},
                                                                    {"semi-transparent pci-to-pci bridge", "0609"}};
  const auto found = classes.find(lower(name));
  return found == classes.end() ? "ff00" : found->second;
}

int vendor_of(const ShownFunction& function) {
  return function.vendor ? function.vendor.hex() : vendor_named(function.name.value);
}

// Listings that were cut down with grep, -d or -s hold the devices of one maker, or no bridges. A whole one has the
// chipset. Where a machine has none, it has GPUs and NICs, and either bridges or the flat bus of a virtual machine.
bool looks_like_whole_bus(const Shown& shown, const std::set<std::string>& addresses) {
  constexpr std::size_t smallest_machine = 4;
  bool has_gpu = false;
  bool has_nic = false;
  bool has_structure = false;
  for (const std::string& address : addresses) {
    const ShownFunction& function = shown.functions.at(address);
    const std::string& pci_class = function.pci_class.value;
    const bool is_gpu = is_one_of(pci_class, {"0300", "0302", "0380", "1200"});
    if (is_one_of(pci_class, {"0600", "0601"}) && addresses.size() >= smallest_machine) return true;
    has_gpu = has_gpu || (is_gpu && has(std::array{vendor_nvidia, vendor_amd}, vendor_of(function)));
    has_nic = has_nic || pci_class.starts_with("02");
    has_structure = has_structure || pci_class == "0604" || (is_gpu && contains(address, ":00:"));
  }
  return has_gpu && has_nic && has_structure;
}

}  // namespace

std::string_view ids_in(std::string_view text) {
  constexpr std::string_view bare = "xxxx:xxxx";
  constexpr std::string_view bracketed = "[xxxx:xxxx]";
  text = without_revision(text);
  const std::string_view last_word = text.substr(text.rfind(' ') + 1);
  if (last_word.size() == bare.size() && starts_in_shape(last_word, bare)) return last_word;
  return starts_in_shape(last_word, bracketed) ? last_word.substr(1, bare.size()) : "";
}

void take_description(Shown& shown, const std::string& address, std::string_view text, const Line& line) {
  constexpr std::size_t longest_name = 200;
  ShownFunction& function = shown.functions.at(address);
  std::string_view name = without_revision(text);
  std::string ids = lower(ids_in(name));
  if (!ids.empty()) name = name.substr(0, name.rfind(' ') + 1);
  // A bug report that was made without lspci has "Vendor 10de Device 2330", and lspci without names "Device 10de:2330".
  if (starts_in_shape(name, "Vendor xxxx Device xxxx")) {
    ids = lower(say("{}:{}", name.substr(7, 4), name.substr(19, 4)));
    name = "";
  }
  if (!ids.empty()) {
    shown.identify(function.vendor, {cut(ids, ':').first, line}, "the vendor of", address);
    shown.identify(function.device, {cut(ids, ':').second, line}, "the model of", address);
  }
  if (!is_one_of(trim(name), {"", "Device"})) fill(function.name, {trim(name).substr(0, longest_name), line});
}

void take_class(Shown& shown, const std::string& address, std::string_view text, const Line& line) {
  std::string_view number = text.substr(text.rfind(' ') + 1);
  if (starts_in_shape(number, "[xxxx]")) number = number.substr(1, 4);
  if (number.starts_with("0x")) number = number.substr(2, 4);
  const bool is_number = number.size() == 4 && consists_of(number, hex_digits);
  const std::string pci_class = is_number ? lower(number) : std::string(class_named(text));
  Stated& known = shown.functions.at(address).pci_class;
  // A NIC's class follows its link layer, and only some classes are known by name, so only these two are compared.
  const auto role = [](const std::string& id) {
    return id.starts_with("03") ? "a GPU" : id == "0604" ? "a bridge" : "neither GPU nor bridge";
  };
  if (known && std::string_view(role(known.value)) != role(pci_class)) {
    shown.contradiction(derived(known, role(known.value)), {role(pci_class), line}, "what is at " + address);
  }
  fill(known, {pci_class, line});
}

int vendor_named(std::string_view name) {
  constexpr auto vendors = std::to_array<std::pair<std::string_view, int>>({
      {"nvidia", vendor_nvidia},
      {"mellanox", vendor_mellanox},
      {"intel", vendor_intel},
      {"amazon", vendor_amazon},
      {"advanced micro devices, inc. [amd/ati]", vendor_amd},
      {"broadcom / lsi", 0x1000},
      {"broadcom", vendor_broadcom},
      {"habana", 0x1da3},
      {"red hat", 0x1af4},
      {"vmware", 0x15ad},
      {"xensource", 0x5853},
      {"microsoft", 0x1414},
  });
  const std::string lowered = lower(name);
  for (const auto& [start, vendor] : vendors) {
    if (lowered.starts_with(start)) return vendor;
  }
  return 0;
}

void weigh_listing(Shown& shown, const std::set<std::string>& addresses, bool known_to_be_whole, const Stated& start) {
  if (!known_to_be_whole && !looks_like_whole_bus(shown, addresses)) return;
  shown.update(shown.whole_bus, derived(start, counted(addresses.size(), "function")), "the size of the PCI bus");
}

}  // namespace gdr::files
