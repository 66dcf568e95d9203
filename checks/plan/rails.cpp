// Which NICs jobs are expected to use, and which of those are alike. docs/rails.md gives the rules in words.
#include <set>
#include <tuple>

#include "base/algorithms.hpp"
#include "checks/plan/parts.hpp"

namespace gdr {
namespace {

// Empty where the files do not show it.
std::string model_of(const Node& node, const Nic& nic) {
  const PciFunction& function = card_function(node, nic);
  if (function.vendor != 0 && function.device != 0) return say("{:04x}:{:04x}", function.vendor, function.device);
  return nic.pci.empty() && nic.family == NicFamily::no_route ? "software" : nic.board_id;
}

// Its model and link layer; empty where either is unknown.
std::string kind_of(const Node& node, const Nic& nic) {
  const std::string model = model_of(node, nic);
  if (model.empty() || nic.port().link_layer.empty()) return "";
  return say("{} {}", model, lower(nic.port().link_layer));
}

// Which of its card's ports it is.
char place_on_card(const Nic& nic) { return nic.uplink() == nic.card ? '0' : nic.uplink().back(); }

std::map<std::string_view, int> count_ports_by_card(const Nics& nics) {
  std::map<std::string_view, int> ports;
  for (const Nic* nic : nics) ++ports[nic->card];
  return ports;
}

// With no GPU, or none whose place is known, all tie.
Nics nearest_to_any_gpu(const Node& node, const Nics& nics) {
  if (node.gpus.empty() || nics.empty()) return nics;
  std::set<const Nic*> nearest;
  for (const Gpu& gpu : node.gpus) {
    const PciFunction& function = node.function(gpu.pci);
    const auto distances = collect(nics, [&](const Nic* nic) { return distance(function, node.function(nic->pci)); });
    const auto least = std::ranges::min(distances, is_nearer);
    for (std::size_t i = 0; i < nics.size(); ++i) {
      if (distances[i] == least) nearest.insert(nics[i]);
    }
  }
  return {nearest.begin(), nearest.end()};
}

// A port is spare if it is idle on every card like its own, while another of those cards' ports is not.
Nics without_spare_ports(const Node& node, const Nics& nics) {
  using Design = std::pair<std::string, int>;  // the model, and how many ports the card has
  const auto ports_by_card = count_ports_by_card(nics);
  const auto design_of = [&](const Nic* nic) { return Design(model_of(node, *nic), ports_by_card.at(nic->card)); };
  const auto idle = [](const Nic* nic) { return nic->down() || nic->port().roce_off; };
  std::set<Design> cabled_designs;
  std::set<std::pair<Design, char>> cabled_places;
  for (const Nic* nic : nics) {
    if (idle(nic)) continue;
    cabled_designs.insert(design_of(nic));
    if (nic->port().active()) cabled_places.emplace(design_of(nic), place_on_card(*nic));
  }
  return filter(nics, [&](const Nic* nic) {
    const Design design = design_of(nic);
    const bool has_other_ports = design.second > 1;
    const bool spare = idle(nic) && has_other_ports && cabled_designs.contains(design) &&
                       !cabled_places.contains({design, place_on_card(*nic)});
    return !spare;
  });
}

struct KindMerits {
  int pcie_bandwidth = 0;
  std::set<std::string_view> cards;
  bool infiniband = false;
};

// The kinds that tie for the best, each with the number of its cards.
std::map<std::string, std::size_t> best_kinds(const Node& node, const Nics& nics) {
  std::map<std::string, KindMerits> kinds;
  for (const Nic* nic : nics) {
    const std::string kind = kind_of(node, *nic);
    if (kind.empty() || nic->port().roce_off) continue;
    KindMerits& merits = kinds[kind];
    merits.pcie_bandwidth = std::max(merits.pcie_bandwidth, card_function(node, *nic).max_link.bandwidth());
    merits.cards.insert(nic->card);
    merits.infiniband = nic->port().infiniband();
  }
  // Virtual machines often show no link, so bandwidth is compared only where every kind shows one.
  const bool links_known = std::ranges::all_of(kinds, [](const auto& kind) { return kind.second.pcie_bandwidth > 0; });
  const auto rank = [&](const KindMerits& merits) {
    return std::tuple(links_known ? merits.pcie_bandwidth : 0, merits.cards.size(), merits.infiniband);
  };
  auto top = rank({});
  for (const auto& [kind, merits] : kinds) top = std::max(top, rank(merits));
  std::map<std::string, std::size_t> best;
  for (const auto& [kind, merits] : kinds) {
    if (rank(merits) == top) best.emplace(kind, merits.cards.size());
  }
  return best;
}

// A card's board is its board id and its number of ports. Cards of one model differ in both.
class Boards {
 public:
  explicit Boards(const Node& node) {
    std::map<std::string_view, std::set<std::string_view>> ports;
    for (const Nic& nic : node.nics) ports[nic.card].insert(nic.uplink());
    for (const Nic& nic : node.nics) boards_.emplace(nic.card, say("{} {}", nic.board_id, ports.at(nic.card).size()));
  }

  const std::string& of(const Nic& nic) const { return boards_.at(nic.card); }

  Vote<std::string, std::greater<>> count_cards(const Nics& nics) const {
    std::set<std::string_view> cards;
    Vote<std::string, std::greater<>> counts;
    for (const Nic* nic : nics) {
      if (cards.insert(nic->card).second) counts.cast(of(*nic));
    }
    return counts;
  }

 private:
  std::map<std::string_view, std::string> boards_;  // by card
};

// Front-end cards may be of the rails' model, and so may a rail's replacement, both with another board. A board is of
// the front end if some GPUs have it in addition to their full share of the commonest board.
Nics without_front_end_boards(const Node& node, const Nics& nics) {
  const Boards boards(node);
  const auto cards = boards.count_cards(nics);
  if (cards.choices() < 2) return nics;
  const std::string& commonest = cards.winner();

  const Bays bays = find_bays(node);
  std::map<std::string, std::set<std::string_view>> common_cards;  // by bay
  for (const Nic* nic : nics) {
    if (boards.of(*nic) == commonest) common_cards[bay_of(node, bays, nic->pci)].insert(nic->card);
  }
  const std::size_t usual = most_common(collect(common_cards, [](const auto& bay) { return bay.second.size(); }));
  const auto has_full_share = [&](const std::string& bay) {
    const std::size_t count = common_cards[bay].size();
    const std::size_t gpus = bays.contains(bay) ? bays.at(bay).size() : node.gpus.size();
    return count >= usual && (looks_built_that_way(count, gpus) || looks_built_that_way(gpus, count));
  };

  std::set<std::string> front_end;
  for (const Nic* nic : nics) {
    const std::string& board = boards.of(*nic);
    const bool board_seen = !nic->board_id.empty();
    if (board_seen && cards.is_minority(board) && has_full_share(bay_of(node, bays, nic->pci))) front_end.insert(board);
  }
  return filter(nics, [&](const Nic* nic) { return !front_end.contains(boards.of(*nic)); });
}

std::ptrdiff_t lists_that_name(const Node& node, const Nic& nic) {
  return std::ranges::count_if(
      libraries(), [&](const Library* library) { return library->lists_nic && library->lists_nic(node, nic); });
}

}  // namespace

std::vector<Nics> group_nics(const Nics& nics, const std::function<std::string(const Nic&)>& key_of) {
  std::map<std::string, std::size_t> places;
  std::vector<Nics> groups;
  for (const Nic* nic : nics) {
    const auto [place, is_new] = places.emplace(key_of(*nic), groups.size());
    if (is_new) groups.emplace_back();
    groups[place->second].push_back(nic);
  }
  return groups;
}

const PciFunction& card_function(const Node& node, const Nic& nic) {
  const PciFunction& parent = node.function(nic.physical_function);
  return parent.vendor != 0 ? parent : node.function(nic.pci);
}

bool is_rail_on_other_link_layer(const Node& node, const Nic& nic, const Nic& rail) {
  const bool other_layer =
      (nic.port().ethernet() && rail.port().infiniband()) || (nic.port().infiniband() && rail.port().ethernet());
  return other_layer && !nic.board_id.empty() && nic.board_id == rail.board_id &&
         model_of(node, nic) == model_of(node, rail);
}

Nics one_per_uplink(const Node& node, const Plan& plan) {
  const auto drawbacks = [&](const Nic* nic) {
    const bool openable = is_among(plan.openable, nic);
    const auto times_named = openable ? lists_that_name(node, *nic) : 0;
    return std::tuple(-times_named, !plan.is_usable(*nic), !openable, nic->is_virtual());
  };
  Nics chosen;
  for (const Nics& functions : group_nics(plan.candidates, &Nic::uplink)) {
    chosen.push_back(std::ranges::min(functions, {}, drawbacks));
  }
  std::ranges::sort(chosen);
  return chosen;
}

Nics find_rails(const Node& node, const Nics& nics) {
  Nics nearest = without_spare_ports(node, nearest_to_any_gpu(node, nics));
  const auto best = best_kinds(node, nearest);
  if (best.empty()) return nearest;
  const Nics of_best_kind = filter(nearest, [&](const Nic* nic) {
    const std::string kind = kind_of(node, *nic);
    if (kind.empty()) return true;  // a NIC of unknown kind stays a rail
    const auto found = best.find(kind);
    if (found == best.end()) return false;
    // A card with RoCE turned off is a broken rail only where the GPUs are short of one.
    return !nic->port().roce_off || found->second < node.gpus.size();
  });
  return without_front_end_boards(node, of_best_kind);
}

std::vector<Nics> sort_into_twins(const Node& node, const Nics& rails) {
  const Boards boards(node);
  const auto cards = boards.count_cards(rails);
  return group_nics(rails, [&](const Nic& nic) {
    const std::string kind = kind_of(node, nic);
    if (kind.empty()) return "only " + nic.name;
    // The only card of its board is a replacement, and is compared with the cards that it stands among.
    const std::string board = cards.count(boards.of(nic)) > 1 ? boards.of(nic) : cards.winner();
    return say("{} {}", kind, cut(board, ' ').first);
  });
}

std::vector<Nics> comparable_rails(const Plan& plan) {
  std::vector<Nics> sets;
  for (const Nics& twins : plan.twin_sets) {
    const auto ports_by_card = count_ports_by_card(twins);
    const auto port_count = [&](const Nic& nic) { return std::to_string(ports_by_card.at(nic.card)); };
    for (const Nics& alike : group_nics(twins, port_count)) {
      const int ports = ports_by_card.at(alike[0]->card);
      const bool on_one_card = std::ssize(alike) == ports;
      if (ports == 1 || on_one_card) {
        sets.push_back(alike);
      } else {
        append(sets, group_nics(alike, [](const Nic& nic) { return std::string(1, place_on_card(nic)); }));
      }
    }
  }
  return sets;
}

}  // namespace gdr
