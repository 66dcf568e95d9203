#include "base/algorithms.hpp"
#include "base/numbers.hpp"
#include "base/phrases.hpp"
#include "checks/nic/nic.hpp"
#include "sources/files/bus.hpp"
#include "sources/files/outputs/output.hpp"

namespace gdr::files {
namespace {

// udev's "ibp26s0", "rocep26s0f1", "rdmap16s27" and "ibP257s31" spell the address in decimal.
std::optional<std::string> address_in_name(std::string_view name) {
  for (const std::string_view stem : {"ib", "roce", "rdma", "iw"}) {
    if (!name.starts_with(stem) || !consists_of(name.substr(stem.size()), "Ppsf0123456789") || !contains(name, "p"))
      continue;
    const auto number = [&](std::string_view letter) {
      return parse_integer(value_after(name.substr(stem.size()), letter, "Ppsf")).value_or(0);
    };
    return parse_pci_address(say("{:x}:{:x}:{:x}.{:x}", number("P"), number("p"), number("s"), number("f")));
  }
  return std::nullopt;
}

class Joiner {
 public:
  Joiner(Shown& shown, const Folders& folders) : shown_(shown), folders_(folders) {}

  JoinedDevices run() {
    match_gpus();
    for (const std::string& name : shown_.matrix.nics)
      fill(shown_.devices[name].listed, derived(shown_.matrix.start, name));
    find_cards();
    match_by_address();
    match_by_order();
    place_the_rest();
    add_unnamed_cards();
    add_stand_ins_for_routes();
    if (stand_ins_ > 0)
      shown_.note("Addresses that start with ffff stand for devices whose own the files do not show.");
    return joined_;
  }

 private:
  bool module_is(const std::string& name, std::string_view state) const {
    const auto found = shown_.modules.find(name);
    if (found != shown_.modules.end() && found->second.loaded) return found->second.loaded.value == state;
    return shown_.whole_module_list && state == "not loaded";
  }

  std::string new_stand_in() {
    ++stand_ins_;
    return say("{}:{:02x}:{:02x}.0", stand_in_domain, stand_ins_ % 256, stand_ins_ / 256 % 32);
  }

  std::string add_stand_in_gpu(const Stated& sign) {
    const std::string address = new_stand_in();
    shown_.functions[address] = {.listed = sign, .vendor = derived(sign, "10de"), .pci_class = derived(sign, "0302")};
    return address;
  }

  void match_gpus() {
    const ShownMatrix& matrix = shown_.matrix;
    const Strings gpus = nvidia_gpus(shown_);
    if (!matrix.start) return;
    if (gpus.size() == matrix.gpus.size()) {
      joined_.matrix_gpus = gpus;
    } else if (gpus.empty() && !shown_.whole_bus) {
      joined_.matrix_gpus = collect(matrix.gpus, [&](const auto& /*gpu*/) { return add_stand_in_gpu(matrix.start); });
    } else if (shown_.whole_bus && gpus.size() < matrix.gpus.size()) {
      shown_.contradiction(derived(shown_.whole_bus, std::to_string(gpus.size())),
                           derived(matrix.start, std::to_string(matrix.gpus.size())), "the number of GPUs");
    } else {
      shown_.note(say("{}: this matrix has {}, and the other files show {}, so its distances were left out.",
                      matrix.start.place, counted(matrix.gpus.size(), "GPU"), gpus.size()));
    }
  }

  // The functions that have an RDMA device, unless something shows that they have none.
  void find_cards() {
    for (const auto& [address, function] : shown_.functions) {
      const auto card =
          function.device.hex() == 0 ? std::nullopt : identify_rdma_card(function.vendor.hex(), function.device.hex());
      const bool is_network = function.pci_class.value.starts_with("02") || function.pci_class.is("0c06");
      if (!is_network || (!card && !function.driver.is("mlx5_core"))) continue;
      const std::string module(card ? card->module : "mlx5_ib");
      if (function.driver.is(none) || function.driver.is("vfio-pci") || module_is(module, "not loaded")) continue;
      const bool all_are_named = shown_.whole_device_list || shown_.matrix.start;
      if (card && card->optional_feature && all_are_named) {
        optional_cards_.insert(address);
      } else {
        cards_.insert(address);
      }
    }
  }

  void assign(const std::string& name, const std::string& address) {
    ShownDevice& device = shown_.devices.at(name);
    fill(device.pci, derived(device.listed, address));
    cards_.erase(address);
    optional_cards_.erase(address);
    if (!contains(name, "bond")) return;
    std::erase_if(cards_, [&](const std::string& other) { return pci_slot(other) == pci_slot(address); });
  }

  void match_by_address() {
    for (const auto& [name, device] : shown_.devices) {
      const auto address = device.pci ? device.pci.value : address_in_name(name);
      if (address) assign(name, *address);
    }
  }

  Strings names_without_card() const {
    Strings names;
    for (const auto& [name, device] : shown_.devices) {
      const bool is_software = name.starts_with("rxe") || name.starts_with("siw");
      if (!device.pci && !is_software) names.push_back(name);
    }
    std::ranges::sort(names, natural_less);
    return names;
  }

  // The first switch or device below the root port; empty where the function is not below one.
  std::string below_root_port(const std::string& address) const {
    const Strings parts = folders_.contains(address) ? split(folders_.at(address), "/") : Strings{};
    return parts.size() > 4 ? parts[3] : "";
  }

  // The GPUs that share a switch with it, as the matrix and as the tree have it.
  std::string neighbours_by_name(const std::string& name) const {
    const auto shares_a_switch = [&](const std::string& gpu) {
      const auto row = shown_.matrix.distances.find(gpu);
      return row != shown_.matrix.distances.end() && row->second.contains(name) &&
             is_one_of(row->second.at(name), {"PIX", "PXB"});
    };
    return join(filter(shown_.matrix.gpus, shares_a_switch), " ");
  }
  std::string neighbours_by_address(const std::string& address) const {
    Strings gpus;
    const std::string port = below_root_port(address);
    for (std::size_t i = 0; i < joined_.matrix_gpus.size() && !port.empty(); ++i) {
      if (below_root_port(joined_.matrix_gpus[i]) == port) gpus.push_back(shown_.matrix.gpus[i]);
    }
    return join(gpus, " ");
  }

  // Drivers number their devices in the order of the addresses. That is trusted only among devices of one model and
  // with the same GPUs beside them, and only where there are as many names as cards.
  void match_by_order() {
    const Strings names = names_without_card();
    const auto has_model = [&](const std::string& name) { return !shown_.devices.at(name).pci_device.value.empty(); };
    const auto is_in_matrix = [&](const std::string& name) { return has(shown_.matrix.nics, name); };
    const auto is_placed = [&](const std::string& address) { return folders_.contains(address); };
    const bool by_model = std::ranges::all_of(names, has_model);
    const bool by_neighbours = !joined_.matrix_gpus.empty() && std::ranges::all_of(names, is_in_matrix) &&
                               std::ranges::all_of(joined_.matrix_gpus, is_placed) &&
                               std::ranges::all_of(cards_, is_placed);
    struct Alike {
      Strings names;
      Strings cards;
    };
    std::map<std::pair<std::string, std::string>, Alike> groups;
    for (const std::string& name : names)
      groups[{by_model ? shown_.devices.at(name).pci_device.value : "", by_neighbours ? neighbours_by_name(name) : ""}]
          .names.push_back(name);
    std::set<std::string> candidates = cards_;
    if (by_model) candidates.insert(optional_cards_.begin(), optional_cards_.end());
    for (const std::string& card : candidates)
      groups[{by_model ? shown_.functions.at(card).device.value : "", by_neighbours ? neighbours_by_address(card) : ""}]
          .cards.push_back(card);
    for (auto& [key, alike] : groups) match_alike(alike.names, alike.cards);
  }

  // A bond has one name for the two functions of its card.
  void match_alike(const Strings& names, Strings cards) {
    const auto is_bond = [](const std::string& name) { return contains(name, "bond"); };
    if (std::ranges::all_of(names, is_bond))
      std::erase_if(cards, [](const std::string& card) { return !card.ends_with(".0"); });
    const bool mixes_bonds = std::ranges::any_of(names, is_bond) && !std::ranges::all_of(names, is_bond);
    if (names.size() != cards.size() || mixes_bonds) return;
    for (std::size_t i = 0; i < names.size(); ++i) assign(names[i], cards[i]);
    if (names.size() < 2) return;
    joined_.by_guess = true;
    shown_.note("RDMA names were matched to PCI addresses by their order.");
  }

  void place_the_rest() {
    const Strings names = names_without_card();
    if (names.empty()) return;
    joined_.by_guess = true;
    const bool has_matrix = !joined_.matrix_gpus.empty();
    if (!cards_.empty() && !has_matrix)
      shown_.note(say("{} could not be matched to a PCI address, so a NIC may be listed twice.", some_of(names)));
    if (!has_matrix) return;
    // The matrix has every NIC and its distances, so the cards would only repeat them.
    for (const std::string& name : names) assign(name, new_stand_in());
    for (const std::string& card : cards_) shown_.functions.erase(card);
    if (!cards_.empty()) shown_.whole_bus = {};
    cards_.clear();
  }

  void add_unnamed_cards() {
    for (const std::string& address : cards_) {
      const ShownFunction& card = shown_.functions.at(address);
      ShownDevice& device = shown_.devices[address] = {.listed = card.listed, .pci = derived(card.listed, address)};
      const char* link_layer = card.pci_class.is("0207") ? "InfiniBand" : "Ethernet";
      const bool class_tells = card.vendor.hex() != vendor_amazon && is_one_of(card.pci_class.value, {"0200", "0207"});
      if (class_tells) device.ports[1].link_layer = derived(card.pci_class, link_layer);
    }
    joined_.is_whole = shown_.whole_bus || shown_.whole_device_list || shown_.matrix.start;
  }

  // Routes are judged between a GPU and a NIC. Where the modules alone close both routes, any two will do.
  void add_stand_ins_for_routes() {
    const bool no_route = shown_.driver_version.value.ends_with("proprietary") &&
                          module_is("nvidia_peermem", "not loaded") && module_is("nv_peer_mem", "not loaded") &&
                          !module_is("efa", "loaded");
    if (!no_route || shown_.whole_bus) return;
    if (nvidia_gpus(shown_).empty()) add_stand_in_gpu(shown_.driver_version);
    if (!shown_.devices.empty() || joined_.is_whole) return;
    const std::string address = new_stand_in();
    shown_.devices[address] = {.listed = shown_.driver_version, .pci = derived(shown_.driver_version, address)};
  }

  Shown& shown_;
  const Folders& folders_;
  JoinedDevices joined_;
  std::set<std::string> cards_;           // that have no name yet
  std::set<std::string> optional_cards_;  // Ethernet cards, which count only if a name fits them
  int stand_ins_ = 0;
};

}  // namespace

JoinedDevices join_devices(Shown& shown, const Folders& folders) { return Joiner(shown, folders).run(); }

}  // namespace gdr::files
