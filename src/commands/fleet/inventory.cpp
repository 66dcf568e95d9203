#include "commands/fleet/inventory.hpp"

#include <cmath>

#include "base/numbers.hpp"

namespace gdr {
namespace {

class FactList {
 public:
  void add(Fact fact) {
    if (!fact.value.empty() && fact.value != "unknown") facts_.push_back(std::move(fact));
  }
  void add(std::string name, const SavedJson& object, std::string_view key, std::optional<Code> code = {}) {
    add({std::move(name), text_of(object, key), code});
  }
  void add_incidental(std::string name, const SavedJson& object, std::string_view key) {
    add({.name = std::move(name), .value = text_of(object, key), .is_incidental = true});
  }
  // A number of which more is better.
  void add_amount(std::string name, const SavedJson& number, std::optional<Code> code, std::string_view unit = "") {
    constexpr double tenths = 10;
    if (!number.is_number()) return;
    add({std::move(name), text_of(number).append(unit), code, std::llround(number.get<double>() * tenths)});
  }
  // A state, of which one is better than all others.
  void add_state(std::string name, std::string state, std::string_view best, std::optional<Code> code = {}) {
    const int merit = state == best ? 1 : 0;
    add({std::move(name), std::move(state), code, merit});
  }
  std::vector<Fact> take() { return std::move(facts_); }

 private:
  std::vector<Fact> facts_;
};

void add_modules(FactList& facts, const SavedJson& modules, Detail detail) {
  if (!modules.is_object()) return;
  for (auto at = modules.begin(); at != modules.end(); ++at) {
    // nvidia_uvm comes and goes with CUDA. In a fleet, the other drivers show as devices or as the stack.
    const bool optional = is_one_of(at.key(), {"nvidia_peermem", "nv_peer_mem", "efa_nv_peermem", "gdrdrv"});
    const bool wanted = detail == Detail::fleet ? optional : at.key() != "nvidia_uvm";
    const std::string state = text_of(*at);
    if (!wanted || state == "unknown") continue;
    const std::string value = is_one_of(state, {"loaded", "built-in"}) ? "loaded" : "not loaded";
    // A node is better off without the legacy module, and needs no driver for a card that it lacks.
    if (optional && at.key() != "nv_peer_mem") {
      facts.add_state(at.key(), value, "loaded");
    } else {
      facts.add({at.key(), value});
    }
  }
}

void add_software_details(FactList& facts, const SavedJson& report) {
  const SavedJson& node = member(report, "node");
  for (const char* key : {"product", "architecture", "distribution"}) facts.add(key, node, key);
  facts.add_incidental("container", node, "container");
  facts.add("virtual machine", node, "virtual_machine");
  facts.add("NUMA nodes", node, "numa_nodes");
  facts.add_incidental("driver on disk", member(report, "driver"), "version_on_disk");
  facts.add_incidental("driver flavour on disk", member(report, "driver"), "flavour_on_disk");
  facts.add("peer-memory API", member(report, "rdma"), "peer_memory_api");
  facts.add("dma-buf import", member(report, "rdma"), "dmabuf_import");
  for (const auto& [library, version] : member(report, "libraries").items())
    facts.add({.name = library + " library", .value = text_of(version), .is_incidental = library == "cuda"});
  const SavedJson& arguments = member(node, "kernel_arguments");
  Strings sorted_arguments = texts_of(arguments);
  std::ranges::sort(sorted_arguments);
  if (arguments.is_array()) facts.add({"kernel arguments", arguments.empty() ? "none" : join(sorted_arguments, " ")});
}

std::size_t count_active_ports(const SavedJson& nics) {
  std::size_t active = 0;
  for (const SavedJson& nic : nics) {
    for (const SavedJson& port : member(nic, "ports")) {
      if (text_of(port, "state") == "ACTIVE") ++active;
    }
  }
  return active;
}

std::vector<Fact> node_facts(const SavedJson& report, Detail detail) {
  const SavedJson& rdma = member(report, "rdma");
  FactList facts;
  facts.add("kernel", member(report, "node"), "kernel");
  facts.add("driver", member(report, "driver"), "version");
  facts.add_state("driver flavour", text_of(member(report, "driver"), "flavour"), "open", Code::driver_proprietary);
  facts.add({"rdma stack", std::string(trim(say("{} {}", text_of(rdma, "stack"), text_of(rdma, "ofed_version"))))});
  add_modules(facts, member(report, "modules"), detail);
  if (detail == Detail::full) {
    add_software_details(facts, report);
  } else {
    facts.add_amount("gpus", member(report, "gpus").size(), Code::device_count_low);
    facts.add_amount("nics", member(report, "nics").size(), Code::device_count_low);
    facts.add_amount("active ports", count_active_ports(member(report, "nics")), Code::port_down);
  }
  return facts.take();
}

void add_place(FactList& facts, const SavedJson& device) {
  facts.add("kernel driver", device, "driver");
  facts.add_amount("PCIe width", member(member(device, "link"), "width"), Code::link_degraded);
  facts.add(
      {"iommu", text_of(device, "has_iommu") == "no" ? "off" : text_of(device, "iommu"), Code::iommu_translating});
  facts.add("NUMA node", device, "numa_node");
}

// One figure of each link above the device's own, from the CPU down. Empty unless all are known.
Strings uplink_figures(const SavedJson& device, const char* key) {
  const auto figure_of = [&](const SavedJson& uplink) { return text_of(member(uplink, "link"), key); };
  const Strings figures = collect(member(device, "uplinks"), figure_of);
  return has(figures, "") || has(figures, "0") ? Strings() : figures;
}

void add_uplink_widths(FactList& facts, const SavedJson& device) {
  const Strings widths = uplink_figures(device, "width");
  if (widths.empty()) return;
  const auto narrowest = std::ranges::min(collect(widths, [](const std::string& text) { return parse_integer(text); }));
  facts.add({"switch uplink width", join(widths, ", "), Code::link_degraded, narrowest});
}

// Some switches slow an idle uplink, so a lower speed is no loss.
void add_uplink_speeds(FactList& facts, const SavedJson& device) {
  const Strings speeds = uplink_figures(device, "speed_gts");
  if (speeds.empty()) return;
  facts.add({.name = "switch uplink speed", .value = join(speeds, " GT/s, ") + " GT/s", .is_incidental = true});
}

// A GPU slows its link down while it is idle, so its speed is not compared.
Device read_gpu(const SavedJson& gpu, Detail detail) {
  FactList facts;
  facts.add("model", gpu, "name");
  facts.add("VBIOS", gpu, "vbios");
  facts.add_amount("bar1 bytes", member(gpu, "bar1_bytes"), std::nullopt);
  facts.add("Data Direct refused", member(gpu, "data_direct"), "refused", Code::data_direct_blocked);
  add_place(facts, gpu);
  if (detail == Detail::full) add_uplink_widths(facts, gpu);
  return {.pci = text_of(gpu, "pci"), .name = "GPU" + text_of(gpu, "index"), .is_gpu = true, .facts = facts.take()};
}

void add_port(FactList& facts, const SavedJson& port) {
  const std::string number = text_of(port, "number");
  const std::string prefix = number == "1" ? "port " : say("port {} ", number);
  facts.add_state(prefix + "state", text_of(port, "state"), "ACTIVE", Code::port_down);
  facts.add(prefix + "link layer", port, "link_layer", Code::link_layer_mismatch);
  // The rest only follows from the state while a port is down.
  if (text_of(port, "state") != "ACTIVE") return;
  facts.add_amount(prefix + "rate", member(port, "rate_gbps"), Code::port_slow, " Gb/s");
  facts.add_amount(prefix + "MTU", member(port, "mtu"), Code::roce_mtu_mismatch);
  const SavedJson& gid_kinds = member(port, "gid_kinds");
  if (gid_kinds.is_array())
    facts.add({prefix + "GID kinds", gid_kinds.empty() ? "none" : text_of(gid_kinds), Code::roce_gid_missing});
  facts.add(prefix + "partition", port, "partition", Code::pkey_not_default);
  facts.add_incidental(prefix + "subnet manager", port, "subnet_manager_lid");
}

Device read_nic(const SavedJson& nic, Detail detail) {
  FactList facts;
  facts.add("model", nic, "model");
  facts.add("board id", nic, "board_id");
  facts.add("firmware", nic, "firmware");
  facts.add_amount("PCIe speed", member(member(nic, "link"), "speed_gts"), Code::link_degraded, " GT/s");
  add_place(facts, nic);
  for (const SavedJson& port : member(nic, "ports")) add_port(facts, port);
  if (detail == Detail::full) {
    add_uplink_widths(facts, nic);
    add_uplink_speeds(facts, nic);
    for (const char* key : {"name", "interfaces"}) facts.add_incidental(key, nic, key);
  }
  return {.pci = text_of(nic, "pci"), .name = text_of(nic, "name"), .facts = facts.take()};
}

// The GPUs' PCI ids say the same whether or not their driver is loaded; their names do not.
std::string hardware_of(const SavedJson& report) {
  std::set<std::string> models;
  for (const SavedJson& gpu : member(report, "gpus")) {
    const std::string id = text_of(gpu, "pci_id");
    if (id != "ffff:ffff") models.insert(id.empty() ? text_of(gpu, "name") : id);
  }
  return say("{}: {}", text_of(member(report, "node"), "product"), join({models.begin(), models.end()}, ", "));
}

// The first release paired each GPU with all its nearest active NICs, also front-end ones and virtual functions.
std::set<std::string> fastest_paired_nics(const SavedJson& report) {
  std::set<std::string> paired;
  for (const SavedJson& pair : member(report, "pairs")) {
    if (text_of(pair, "selected") == "yes") paired.insert(text_of(pair, "nic"));
  }
  std::map<double, std::set<std::string>> by_bandwidth;
  for (const SavedJson& nic : member(report, "nics")) {
    const SavedJson& speed = member(member(nic, "link"), "speed_gts");
    const SavedJson& width = member(member(nic, "link"), "width");
    const double bandwidth = speed.is_number() && width.is_number() ? speed.get<double>() * width.get<double>() : 0;
    if (paired.contains(text_of(nic, "name"))) by_bandwidth[bandwidth].insert(text_of(nic, "name"));
  }
  return by_bandwidth.empty() ? paired : by_bandwidth.rbegin()->second;
}

bool has_every_address(const Devices& devices, const Devices& wanted) {
  std::set<std::string_view> addresses;
  for (const Device* device : devices) addresses.insert(device->pci);
  return std::ranges::all_of(wanted, [&](const Device* device) { return addresses.contains(device->pci); });
}

}  // namespace

Inventory inventory_of(const SavedJson& report, Detail detail) {
  return {.hardware = hardware_of(report),
          .facts = node_facts(report, detail),
          .gpus = collect(member(report, "gpus"), [&](const SavedJson& gpu) { return read_gpu(gpu, detail); }),
          .nics = collect(member(report, "nics"), [&](const SavedJson& nic) { return read_nic(nic, detail); })};
}

std::vector<double> bandwidths_of(const SavedJson& report, const std::vector<Device>& nics) {
  std::map<std::string, double> lowest;
  for (const SavedJson& pair : member(report, "pairs")) {
    for (const char* direction : {"to_gpu_gbps", "from_gpu_gbps"}) {
      const SavedJson& rate = member(member(pair, "bandwidth"), direction);
      if (!rate.is_number()) continue;
      double& kept = lowest.try_emplace(text_of(pair, "nic"), rate.get<double>()).first->second;
      kept = std::min(kept, rate.get<double>());
    }
  }
  if (lowest.empty()) return {};
  return collect(nics, [&](const Device& nic) { return lowest[nic.name]; });
}

Fact bandwidth_fact(double rate) {
  return {"bandwidth", say("{:.4g} Gb/s", rate), Code::bandwidth_low, std::llround(rate * 1000)};
}

// The name of an absent NIC may have passed to the next one, so the fact says where it sat.
Fact presence_fact(const Device& device, bool is_present) {
  return {.name = device.is_gpu || device.pci.empty() ? "device" : "device at " + device.pci,
          .value = is_present ? "present" : "absent",
          .code = Code::device_count_low,
          .merit = is_present ? 1 : 0};
}

std::map<std::string, TriedRoutes> tried_routes_by_nic(const SavedJson& report) {
  std::map<std::string, TriedRoutes> tried;
  for (const SavedJson& pair : member(report, "pairs")) {
    for (const auto& route : member(pair, "routes").items()) {
      const std::string status = text_of(route.value(), "status");
      if (status != "untested") tried[text_of(pair, "nic")][{route.key(), text_of(pair, "gpu")}] = status;
    }
  }
  return tried;
}

bool marks_its_rails(const SavedJson& report) {
  const SavedJson& nics = member(report, "nics");
  return std::any_of(nics.begin(), nics.end(), [](const SavedJson& nic) { return nic.contains("rail"); });
}

std::set<std::string> active_rails_in(const SavedJson& report) {
  if (!marks_its_rails(report)) return fastest_paired_nics(report);
  const auto is_active = [](const SavedJson& port) { return text_of(port, "state") == "ACTIVE"; };
  std::set<std::string> rails;
  for (const SavedJson& nic : member(report, "nics")) {
    const SavedJson& ports = member(nic, "ports");
    if (text_of(nic, "rail") == "yes" && std::any_of(ports.begin(), ports.end(), is_active))
      rails.insert(text_of(nic, "name"));
  }
  return rails;
}

// A missing card shifts the names of those behind it, and other firmware or another VM shifts the addresses.
std::vector<std::optional<std::size_t>> match_slots(const Devices& reference, const Devices& other) {
  std::vector<std::optional<std::size_t>> matches(reference.size());
  std::vector<bool> taken(other.size());
  // Pairs, in their order, the devices that are still free and have the same key.
  const auto pair_by = [&](std::string_view (*key)(const Device&)) {
    std::multimap<std::string_view, std::size_t> free;
    for (std::size_t i = 0; i < other.size(); ++i) {
      if (!taken[i]) free.emplace(key(*other[i]), i);
    }
    for (std::size_t i = 0; i < reference.size(); ++i) {
      const auto same = free.lower_bound(key(*reference[i]));
      if (matches[i] || same == free.end() || same->first != key(*reference[i])) continue;
      matches[i] = same->second;
      taken[same->second] = true;
      free.erase(same);
    }
  };
  const bool same_numbering = has_every_address(reference, other) || has_every_address(other, reference);
  if (!same_numbering) pair_by([](const Device& device) { return std::string_view(device.name); });
  pair_by([](const Device& device) { return std::string_view(device.pci); });
  if (!same_numbering) pair_by([](const Device& /*any*/) { return std::string_view(); });
  return matches;
}

}  // namespace gdr
