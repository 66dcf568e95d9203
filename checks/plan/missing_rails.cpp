// sysfs does not list a card that has left the bus, so one is inferred from a bay with fewer cards than the others.
#include <set>

#include "base/algorithms.hpp"
#include "checks/gpu/gpu_traits.hpp"
#include "checks/plan/parts.hpp"

namespace gdr {
namespace {

// PCI functions are counted, and not RDMA devices, since a bond has one device for two functions and a container may
// see none.
struct BayContents {
  Gpus gpus;
  std::size_t functions = 0;
  Strings undriven;  // of the rails' model, and without an RDMA device
};

std::map<std::string, BayContents> count_rail_functions(const Node& node, const Nics& rails) {
  const Bays bays = find_bays(node);
  std::map<std::string, BayContents> contents;
  for (const auto& [name, gpus] : bays) contents[name].gpus = gpus;

  std::set<std::pair<int, int>> models;
  std::set<std::string> rail_slots;
  for (const Nic* rail : rails) {
    const PciFunction& function = card_function(node, *rail);
    models.emplace(function.vendor, function.device);
    rail_slots.insert(pci_slot(function.address));
  }
  std::set<std::string> driven_slots;
  for (const Nic& nic : node.nics) {
    driven_slots.insert(pci_slot(nic.uplink()));
    // Such a card has a finding of its own.
    if (is_rail_on_other_link_layer(node, nic, *rails.front())) rail_slots.insert(pci_slot(nic.uplink()));
  }

  Strings addresses = node.rdma_cards;
  append(addresses, node.optional_rdma_cards);
  for (const std::string& address : addresses) {
    const PciFunction& function = node.function(address);
    const auto bay = contents.find(bay_of(node, bays, address));
    if (bay == contents.end() || !models.contains({function.vendor, function.device})) continue;
    const bool driven = driven_slots.contains(pci_slot(address));
    // A container with its own network namespace sees no RDMA device of the host's.
    const bool hidden = !driven && node.platform.container;
    if (rail_slots.contains(pci_slot(address)) || hidden) {
      ++bay->second.functions;
    } else if (!driven) {
      bay->second.undriven.push_back(address);
    }
  }
  return contents;
}

// The count that most bays have, of those that have any. Where counts tie, one that gives each GPU the same share wins,
// and then the smaller, since a bay may also hold a card for storage.
std::size_t usual_functions(const std::vector<BayContents>& alike) {
  const auto merits = [&](const BayContents& bay) {
    const auto as_many = std::ranges::count(alike, bay.functions, &BayContents::functions);
    const bool shared_evenly = bay.functions % bay.gpus.size() == 0;
    return std::tuple(bay.functions > 0, as_many, shared_evenly, -static_cast<std::int64_t>(bay.functions));
  };
  return std::ranges::max(alike, {}, merits).functions;
}

std::vector<MissingRail> gaps_among(const std::vector<BayContents>& alike, std::size_t usual) {
  std::size_t left = 0;
  for (const BayContents& bay : alike) left += std::min(bay.functions, usual);
  if (left == 0 || looks_built_that_way(left, usual * alike.size())) return {};
  std::vector<MissingRail> gaps;
  for (const BayContents& bay : alike) {
    if (bay.functions >= usual) continue;
    gaps.push_back({.gpus = bay.gpus, .functions = bay.functions, .usual_functions = usual, .undriven = bay.undriven});
  }
  return gaps;
}

// With no bays to compare, only a board's GPUs say what to expect: nearly one rail for each means one for each.
std::vector<MissingRail> gaps_without_switches(const Node& node, const BayContents& bay) {
  const std::size_t gpus = bay.gpus.size();
  if (!is_on_a_board(node, *bay.gpus.front()) || 2 * bay.functions <= gpus) return {};
  const std::size_t next_multiple = (bay.functions + gpus - 1) / gpus * gpus;
  const bool lacks_few = 4 * bay.functions >= 3 * next_multiple;
  return lacks_few ? gaps_among({bay}, next_multiple) : std::vector<MissingRail>{};
}

std::string root_port_above_switch(const PciFunction& function) {
  return function.bridges.size() > 1 ? function.bridges.front() : "";
}

}  // namespace

Bays find_bays(const Node& node) {
  Bays bays;
  for (const Gpu& gpu : node.gpus) bays[root_port_above_switch(node.function(gpu.pci))].push_back(&gpu);
  return bays;
}

std::string bay_of(const Node& node, const Bays& bays, std::string_view address) {
  const std::string port = root_port_above_switch(node.function(address));
  return bays.contains(port) ? port : "";
}

std::vector<MissingRail> find_missing_rails(const Node& node, const Nics& rails) {
  const auto unplaced = [&](const Nic& nic) {
    return nic.family != NicFamily::no_route && node.function(nic.pci).root.empty();
  };
  const bool bus_seen = node.bus_identified.is(true) && node.every_id_read && std::ranges::none_of(node.nics, unplaced);
  if (rails.empty() || !bus_seen) return {};

  std::map<std::size_t, std::vector<BayContents>> by_gpu_count;
  for (const auto& [name, bay] : count_rail_functions(node, rails)) {
    if (name.empty() && bay.gpus.size() == node.gpus.size()) return gaps_without_switches(node, bay);
    if (!name.empty()) by_gpu_count[bay.gpus.size()].push_back(bay);
  }
  std::vector<MissingRail> gaps;
  for (const auto& [count, alike] : by_gpu_count) append(gaps, gaps_among(alike, usual_functions(alike)));
  return gaps;
}

}  // namespace gdr
