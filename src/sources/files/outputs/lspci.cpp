// lspci's listing, with any of -v, -vv, -vvv, -n, -nn, -D, -k, -x, -xxx and -xxxx.
#include "base/algorithms.hpp"
#include "base/numbers.hpp"
#include "sources/files/outputs/output.hpp"
#include "sources/files/pci_library.hpp"

namespace gdr::files {
namespace {

struct Title {
  std::string address;
  std::string_view pci_class;
  std::string_view description;
};

// "0000:19:00.0 3D controller [0302]: NVIDIA Corporation Device [10de:2330] (rev a1)"
std::optional<Title> parse_title(std::string_view text) {
  constexpr std::size_t longest_address = 16;
  constexpr std::size_t longest_class = 60;
  const auto [first, rest] = cut(text, ' ');
  if (first.size() > longest_address ||
      !starts_in_shape(first.substr(first.size() - std::min<std::size_t>(first.size(), 7)), "xx:xx.x"))
    return std::nullopt;
  const auto address = parse_pci_address(first);
  const std::size_t colon = rest.find(": ");
  if (!address || colon > longest_class) return std::nullopt;
  // A clock time such as "10:15:07.3" has the shape of an address with a short domain.
  if (first.size() > 7 && first.find(':') < 4) return std::nullopt;
  return Title{*address, trim(rest.substr(0, colon)), trim(rest.substr(colon + 1))};
}

// "64G"
std::int64_t region_size(std::string_view text) {
  constexpr std::string_view units = "KMGT";
  constexpr std::int64_t largest_number = 1 << 20;
  const std::size_t unit = text.empty() ? units.npos : units.find(text.back());
  const std::int64_t number = parse_integer(text.substr(0, text.find_first_not_of(digits))).value_or(0);
  if (number > largest_number) return 0;
  return unit == units.npos ? number : number << (10 * (unit + 1));
}

std::optional<int> acs_control_in(std::string_view text) {
  int control = 0;
  int bit = 1;
  for (const std::string_view flag :
       {"SrcValid", "TransBlk", "ReqRedir", "CmpltRedir", "UpstreamFwd", "EgressCtrl", "DirectTrans"}) {
    if (value_after(text, flag) == "+") control |= bit;
    bit <<= 1;
  }
  return contains(text, "CmpltRedir") ? std::optional(control) : std::nullopt;
}

// What has been read of the function whose lines are coming.
struct OpenFunction {
  std::string address;
  Stated title;
  bool has_details = false;  // those of -v
  bool has_ended = false;    // a blank line or another function has followed, so none of its lines was cut off
  bool has_driver = false;
  bool has_capabilities = false;
  bool has_extended_capabilities = false;
  bool is_express = false;
  bool has_acs = false;
  bool link_is_up = false;
  bool has_decoded_registers = false;  // those of -vv
  int memory_regions = 0;
  std::string resource;
  Strings dump;
  Stated dump_start;
};

class LspciParser final : public OutputParser {
 public:
  using OutputParser::OutputParser;

  static bool opens(std::string_view text) { return parse_title(text).has_value(); }

  bool take(const Line& line) override {
    open_.has_ended = line.text.empty();
    if (line.text.empty()) return false;
    if (take_dump_row(line)) return true;
    if (const auto title = parse_title(line.text)) {
      open_function(*title, line);
      return true;
    }
    const auto [label, value] = cut(line.text, ':');
    return take_detail(label, trim(value), line) || take_register(label, trim(value), line) || take_region(line);
  }

  void finish(Extent extent) override {
    open_.has_ended = open_.has_ended || extent == Extent::whole;
    const bool cut_off = extent == Extent::unknown && is_cut_off();
    close_function();
    // lspci -F knows no drivers, and grep may have dropped their lines.
    if (extent != Extent::part && shows_drivers_) {
      for (const auto& [address, unbound] : without_driver_)
        shown().update(shown().functions.at(address).driver, unbound, "the driver of", address);
    }
    if (extent != Extent::part && !cut_off) weigh_listing(shown(), addresses_, extent == Extent::whole, start_);
  }

 private:
  ShownFunction& function() const { return shown().functions.at(open_.address); }
  void update(Stated& known, const Stated& stated, std::string_view what) const {
    shown().update(known, stated, what, open_.address);
  }
  void open_function(const Title& title, const Line& line) {
    open_.has_ended = true;
    close_function();
    fill(entry_in(shown().functions, title.address, line).listed, {title.address, line});
    open_ = {.address = title.address, .title = {title.address, line}};
    fill(start_, open_.title);
    addresses_.insert(title.address);
    if (contains(title.description, "(rev ff)")) fill(function().all_ones, open_.title);
    take_class(shown(), title.address, title.pci_class, line);
    take_description(shown(), title.address, title.description, line);
  }

  bool take_detail(std::string_view label, std::string_view value, const Line& line) {
    if (label == "Control" || label == "Flags") {
      open_.has_details = true;
      take_numa_node(value_after(value, "NUMA node "), line);
      if (contains(value, "IOMMU group ")) fill(function().iommu_group, {value_after(value, "IOMMU group "), line});
    } else if (label == "NUMA node") {
      take_numa_node(value, line);
    } else if (label == "Physical Slot") {
      if (is_plain_name(value)) fill(function().slot, {value, line});
    } else if (label == "IOMMU group") {
      fill(function().iommu_group, {value, line});
    } else if (label == "Subsystem") {
      take_subsystem(value, line);
    } else if (label == "Bus") {
      const auto first = parse_integer(value_after(value, "secondary="), 16);
      const auto last = parse_integer(value_after(value, "subordinate="), 16);
      if (first && last) take_buses(*first, *last, {"", line});
    } else if (label == "Kernel driver in use") {
      open_.has_driver = shows_drivers_ = true;
      if (is_plain_name(value)) update(function().driver, {value, line}, "the driver of");
    } else if (label == "Capabilities") {
      take_capability(value, line);
    } else {
      return false;
    }
    return true;
  }

  void take_numa_node(std::string_view number, const Line& line) {
    if (consists_of(number, digits)) update(function().numa_node, {number, line}, "the NUMA node of");
  }

  void take_buses(std::int64_t first, std::int64_t last, const Stated& at) {
    update(function().buses, derived(at, say("{:02x}-{:02x}", first, last)), "the buses behind");
  }

  void take_subsystem(std::string_view text, const Line& line) {
    const auto [vendor, device] = cut(ids_in(text), ':');
    const std::string_view unnamed_device = value_after(text, " Device ");
    if (!vendor.empty()) {
      function().other_files["subsystem_vendor"] = {vendor, line};
      function().other_files["subsystem_device"] = {device, line};
    } else if (consists_of(unnamed_device, hex_digits)) {
      fill(function().other_files["subsystem_vendor"], {say("{:04x}", vendor_named(text)), line});
      fill(function().other_files["subsystem_device"], {unnamed_device, line});
    }
  }

  // "[148 v1] Access Control Services"
  void take_capability(std::string_view text, const Line& line) {
    const std::string_view name = trim(cut(text, ']').second);
    open_.has_capabilities = open_.has_capabilities || text.starts_with('[');
    open_.has_extended_capabilities = open_.has_extended_capabilities || starts_in_shape(text, "[xxx");
    if (name.starts_with("Express")) open_.is_express = true;
    if (name.starts_with("Express") && contains(name, "Root Port")) fill(function().on_root_bus, {"", line});
    if (name.starts_with("Access Control Services")) open_.has_acs = true;
    if (name.starts_with("Subsystem: ")) take_subsystem(trim(cut(name, ':').second), line);
  }

  bool take_register(std::string_view label, std::string_view value, const Line& line) {
    if (label == "LnkCap" || label == "LnkSta") {
      open_.has_decoded_registers = true;
      take_link(label == "LnkCap" ? "max" : "current", {value_after(value, "Speed ", "G,"), line},
                value_after(value, "Width x"));
    } else if (label == "ACSCtl") {
      open_.has_acs = true;
      if (const auto control = acs_control_in(value)) take_acs_control(*control, {"", line});
    } else if (label.starts_with("TrErr")) {
      open_.link_is_up = contains(label, "DLActive+");
    } else {
      return false;
    }
    return true;
  }

  // Links slow down when they are idle, so two files may differ on a speed.
  void take_link(const std::string& max_or_current, const Stated& speed, std::string_view width) {
    if (!consists_of(width, digits)) return;
    function().other_files[max_or_current + "_link_speed"] = speed;
    function().other_files[max_or_current + "_link_width"] = derived(speed, width);
  }

  void take_acs_control(int control, const Stated& at) {
    update(function().acs_control, derived(at, say("{:#06x}", control)), "the ACS control of");
  }

  // "Region 2: Memory at 21e000000000 (64-bit, prefetchable) [size=128G]". Those of SR-IOV come among the capabilities.
  bool take_region(const Line& line) {
    const bool is_region = line.text.starts_with("Region ") || line.text.starts_with("Memory at ");
    if (!is_region || !contains(line.text, "Memory at ") || open_.has_capabilities) return false;
    const std::int64_t size = region_size(value_after(line.text, "[size=", "]"));
    constexpr int regions_of_use = 2;
    if (++open_.memory_regions > regions_of_use) return true;
    open_.resource += size > 0 ? say("0x0 {:#x} 0x200\n", size - 1) : "unknown\n";
    if (open_.memory_regions == regions_of_use && size > 0) function().other_files["resource"] = {open_.resource, line};
    return true;
  }

  // "1f0: 00 01 ...", with sixteen bytes. The rows count only while each follows the one before.
  bool take_dump_row(const Line& line) {
    constexpr std::string_view shape = " xx xx xx xx xx xx xx xx xx xx xx xx xx xx xx xx";
    const auto [offset, bytes] = cut(line.text, ':');
    if (bytes.size() != shape.size() || offset.size() > 3 || bytes[3] != ' ') return false;
    if (open_.has_decoded_registers) return true;
    const bool follows = parse_integer(offset, 16) == std::ssize(open_.dump) * 16;
    if (!follows || !starts_in_shape(bytes, shape)) return false;
    if (open_.dump.empty()) open_.dump_start = {"", line};
    open_.dump.push_back(say("{:02x}:{}", open_.dump.size() * 16, bytes));
    return true;
  }

  void take_dump() {
    constexpr int virtual_function = 0xffff;
    const Stated& at = open_.dump_start;
    const auto config = decode_config_dump(open_.dump);
    if (!config)
      shown().note("Hex dumps of PCI functions were left out, because libpci (libpci.so.3) is not installed.");
    if (config && config->all_ones) fill(function().all_ones, at);
    if (!config || config->all_ones) return;
    const auto id = [&](int number) { return derived(at, say("{:04x}", number)); };
    if (config->vendor != virtual_function) {
      fill(function().vendor, id(config->vendor));
      fill(function().device, id(config->device));
    }
    function().pci_class.value = id(config->pci_class).value;
    if (config->buses) take_buses(config->buses->first, config->buses->second, at);
    if (config->is_root_port) fill(function().on_root_bus, at);
    for (const auto& [which, link] : {std::pair("max", config->max_link), std::pair("current", config->link)}) {
      if (link.width > 0) take_link(which, derived(at, say("{:g}", link.speed / 10.0)), std::to_string(link.width));
    }
    constexpr int bits_that_lspci_names = 0x7f;
    if (config->acs_control.known()) take_acs_control(*config->acs_control & bits_that_lspci_names, at);
    if (config->acs_control.absent()) fill(function().acs_control, derived(at, none));
  }

  // Without root, lspci sees no capability. Where the kernel offers only 256 bytes, it sees no extended one.
  void close_function() {
    constexpr std::size_t rows_of_header = 4;
    if (open_.address.empty()) return;
    if (open_.dump.size() >= rows_of_header) take_dump();
    if (!open_.has_ended || !open_.has_details) return;
    const bool saw_all = open_.is_express ? open_.has_extended_capabilities : open_.has_capabilities;
    if (saw_all && !open_.has_acs) fill(function().acs_control, derived(open_.title, none));
    if (!open_.has_driver) without_driver_[open_.address] = derived(open_.title, none);
    if (open_.link_is_up && function().buses) live_ports_.insert(open_.address);
  }

  // lspci goes by address. So a listing was cut off if a port with a link leads to a later bus than the last
  // function's, or if the last function is one that a check looks at and stops in the middle.
  bool is_cut_off() const {
    const std::string& last = *addresses_.rbegin();
    const auto leads_past_the_end = [&](const std::string& port) {
      const std::string bus =
          say("{}:{}", cut(port, ':').first, cut(shown().functions.at(port).buses.value, '-').first);
      return bus > last;
    };
    const bool matters = has(std::array{0x02, 0x03, 0x06}, function().pci_class.hex() >> 8);
    const bool stops_early = open_.has_details && !open_.has_ended && !open_.has_driver && shows_drivers_;
    return (matters && stops_early) || std::ranges::any_of(live_ports_, leads_past_the_end);
  }

  OpenFunction open_;
  Stated start_;
  std::set<std::string> addresses_;
  std::set<std::string> live_ports_;
  std::map<std::string, Stated> without_driver_;
  bool shows_drivers_ = false;
};

}  // namespace

constexpr OutputKind lspci_listing = output_kind<LspciParser>();

}  // namespace gdr::files
