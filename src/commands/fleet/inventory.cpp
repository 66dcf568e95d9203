#include "commands/fleet/inventory.hpp"

#include <set>

namespace gdr {
namespace {

class FactList {
 public:
  void add(std::string name, std::string value) {
    if (!value.empty() && value != "unknown") facts_.push_back({std::move(name), std::move(value)});
  }
  void add(std::string name, const SavedJson& object, std::string_view key, std::string_view unit = "") {
    std::string value = text_of(object, key);
    if (!value.empty()) add(std::move(name), value.append(unit));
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
    if (wanted && state != "unknown")
      facts.add(at.key(), is_one_of(state, {"loaded", "built-in"}) ? "loaded" : "not loaded");
  }
}

void add_software_details(FactList& facts, const SavedJson& report) {
  const SavedJson& node = member(report, "node");
  for (const char* key : {"product", "architecture", "distribution", "container"}) facts.add(key, node, key);
  facts.add("virtual machine", node, "virtual_machine");
  facts.add("NUMA nodes", node, "numa_nodes");
  facts.add("driver on disk", member(report, "driver"), "version_on_disk");
  facts.add("driver flavour on disk", member(report, "driver"), "flavour_on_disk");
  facts.add("peer-memory API", member(report, "rdma"), "peer_memory_api");
  facts.add("dma-buf import", member(report, "rdma"), "dmabuf_import");
  for (const auto& library : member(report, "libraries").items())
    facts.add(library.key() + " library", text_of(library.value()));
  const SavedJson& arguments = member(node, "kernel_arguments");
  Strings sorted_arguments = texts_of(arguments);
  std::ranges::sort(sorted_arguments);
  if (arguments.is_array()) facts.add("kernel arguments", arguments.empty() ? "none" : join(sorted_arguments, " "));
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
  facts.add("driver flavour", member(report, "driver"), "flavour");
  facts.add("rdma stack", std::string(trim(say("{} {}", text_of(rdma, "stack"), text_of(rdma, "ofed_version")))));
  add_modules(facts, member(report, "modules"), detail);
  if (detail == Detail::full) {
    add_software_details(facts, report);
  } else {
    facts.add("gpus", std::to_string(member(report, "gpus").size()));
    facts.add("nics", std::to_string(member(report, "nics").size()));
    facts.add("active ports", std::to_string(count_active_ports(member(report, "nics"))));
  }
  return facts.take();
}

void add_place(FactList& facts, const SavedJson& device) {
  facts.add("kernel driver", device, "driver");
  facts.add("PCIe width", member(device, "link"), "width");
  facts.add("iommu", text_of(device, "has_iommu") == "no" ? "off" : text_of(device, "iommu"));
  facts.add("NUMA node", device, "numa_node");
}

// One figure of each link above the device's own, from the CPU down. It is no fact unless all are known.
void add_uplinks(FactList& facts, std::string name, const SavedJson& device, const char* key, const char* unit) {
  Strings figures;
  for (const SavedJson& uplink : member(device, "uplinks")) {
    const std::string figure = text_of(member(uplink, "link"), key);
    if (is_one_of(figure, {"", "0"})) return;
    figures.push_back(figure + unit);
  }
  facts.add(std::move(name), join(figures, ", "));
}

// A GPU slows its link down while it is idle, so its speed is no fact.
Device read_gpu(const SavedJson& gpu, Detail detail) {
  FactList facts;
  facts.add("model", gpu, "name");
  facts.add("VBIOS", gpu, "vbios");
  facts.add("bar1 bytes", gpu, "bar1_bytes");
  facts.add("Data Direct refused", member(gpu, "data_direct"), "refused");
  add_place(facts, gpu);
  if (detail == Detail::full) add_uplinks(facts, "switch uplink width", gpu, "width", "");
  return {.pci = text_of(gpu, "pci"), .name = "GPU" + text_of(gpu, "index"), .is_gpu = true, .facts = facts.take()};
}

void add_port(FactList& facts, const SavedJson& port) {
  const std::string number = text_of(port, "number");
  const std::string prefix = number == "1" ? "port " : say("port {} ", number);
  facts.add(prefix + "state", port, "state");
  facts.add(prefix + "link layer", port, "link_layer");
  // The rest only follows from the state while a port is down.
  if (text_of(port, "state") != "ACTIVE") return;
  facts.add(prefix + "rate", port, "rate_gbps", " Gb/s");
  facts.add(prefix + "MTU", port, "mtu");
  const SavedJson& gid_kinds = member(port, "gid_kinds");
  if (gid_kinds.is_array()) facts.add(prefix + "GID kinds", gid_kinds.empty() ? "none" : text_of(gid_kinds));
  facts.add(prefix + "partition", port, "partition");
  facts.add(prefix + "subnet manager", port, "subnet_manager_lid");
}

Device read_nic(const SavedJson& nic, Detail detail) {
  FactList facts;
  facts.add("model", nic, "model");
  facts.add("board id", nic, "board_id");
  facts.add("firmware", nic, "firmware");
  facts.add("PCIe speed", member(nic, "link"), "speed_gts", " GT/s");
  add_place(facts, nic);
  for (const SavedJson& port : member(nic, "ports")) add_port(facts, port);
  if (detail == Detail::full) {
    add_uplinks(facts, "switch uplink width", nic, "width", "");
    add_uplinks(facts, "switch uplink speed", nic, "speed_gts", " GT/s");
    facts.add("name", nic, "name");
    facts.add("interfaces", nic, "interfaces");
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

bool has_every_address(const Devices& devices, const Devices& wanted) {
  std::set<std::string_view> addresses;
  for (const Device* device : devices) addresses.insert(device->pci);
  return std::ranges::all_of(wanted, [&](const Device* device) { return addresses.contains(device->pci); });
}

class SlotMatcher {
 public:
  SlotMatcher(const Devices& reference, const Devices& other)
      : reference_(reference), other_(other), matches_(reference.size()), taken_(other.size()) {}

  // Pairs, in their order, the devices that are still free and have the same key.
  void pair_by(std::string_view (*key)(const Device&)) {
    std::multimap<std::string_view, std::size_t> free;
    for (std::size_t i = 0; i < other_.size(); ++i) {
      if (!taken_[i]) free.emplace(key(*other_[i]), i);
    }
    for (std::size_t i = 0; i < reference_.size(); ++i) {
      const auto same = free.lower_bound(key(*reference_[i]));
      if (matches_[i] || same == free.end() || same->first != key(*reference_[i])) continue;
      matches_[i] = same->second;
      taken_[same->second] = true;
      free.erase(same);
    }
  }

  const std::vector<std::optional<std::size_t>>& matches() const { return matches_; }

 private:
  const Devices& reference_;
  const Devices& other_;
  std::vector<std::optional<std::size_t>> matches_;
  std::vector<bool> taken_;
};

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

std::string gigabits_text(double rate) { return say("{:.4g} Gb/s", rate); }

// The name of an absent NIC may have passed to the next one, so the fact says where it sat.
std::string presence_fact(const Device& device) {
  return device.is_gpu || device.pci.empty() ? "device" : "device at " + device.pci;
}

// A missing card shifts the names of those behind it, and other firmware or another VM shifts the addresses.
std::vector<std::optional<std::size_t>> match_slots(const Devices& reference, const Devices& other) {
  SlotMatcher matcher(reference, other);
  const bool same_numbering = has_every_address(reference, other) || has_every_address(other, reference);
  if (!same_numbering) matcher.pair_by([](const Device& device) { return std::string_view(device.name); });
  matcher.pair_by([](const Device& device) { return std::string_view(device.pci); });
  if (!same_numbering) matcher.pair_by([](const Device& /*any*/) { return std::string_view(); });
  return matcher.matches();
}

}  // namespace gdr
