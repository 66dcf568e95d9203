#include "base/numbers.hpp"
#include "commands/fleet/fleet_node.hpp"

namespace gdr {
namespace {

using Outlier = FleetSummary::Outlier;

// The nodes that share one profile.
struct Cohort {
  const Profile* profile = nullptr;
  std::vector<const FleetNode*> nodes;
};

// It has no nodes yet. The device is null for a fact of the whole node.
Outlier outlier_of(const Device* device, const Fact& fact, const Fact& majority) {
  return {.subject = device ? device->subject() : "",
          .label = device ? device->label() : "",
          .fact = fact.name,
          .value = fact.value,
          .majority = majority.value,
          .code = fact.code,
          .is_less = fact.is_less_than(majority)};
}

// Counts the values of each fact of one slot, or of the node as a whole.
class Ballot {
 public:
  void cast(const Fact& fact, const Device* device, const Cohort& cohort) {
    votes_[fact.name].cast(fact, cohort.nodes.size());
    voters_[fact].emplace_back(device, &cohort);
  }

  void add_minorities(std::vector<Outlier>& outliers) const {
    for (const auto& [fact, voters] : voters_) {
      const auto& vote = votes_.at(fact.name);
      if (!vote.is_minority(fact)) continue;
      // The device in one slot need not have the same name on every node.
      std::map<std::string, Outlier> by_subject;
      for (const auto& [device, cohort] : voters) {
        const Outlier fresh = outlier_of(device, fact, vote.winner());
        Outlier& outlier = by_subject.try_emplace(fresh.subject, fresh).first->second;
        for (const FleetNode* node : cohort->nodes) outlier.nodes.push_back(node->place);
      }
      for (auto& [subject, outlier] : by_subject) outliers.push_back(std::move(outlier));
    }
  }

 private:
  std::map<std::string, Vote<Fact, std::greater<>>> votes_;  // by the fact's name
  std::map<Fact, std::vector<std::pair<const Device*, const Cohort*>>> voters_;
};

// The devices of a node that has as many as most nodes do.
const Devices& usual_devices(const std::vector<Cohort>& cohorts, Devices Profile::* kind) {
  Vote<std::size_t> counts;
  for (const Cohort& cohort : cohorts) counts.cast((cohort.profile->*kind).size(), cohort.nodes.size());
  const auto rank = [&](const Cohort& cohort) {
    const std::size_t count = (cohort.profile->*kind).size();
    return std::array{counts.count(count), count, cohort.nodes.size()};
  };
  return std::ranges::max_element(cohorts, {}, rank)->profile->*kind;
}

void compare_node_facts(const std::vector<Cohort>& cohorts, std::vector<Outlier>& outliers) {
  Ballot ballot;
  for (const Cohort& cohort : cohorts) {
    for (const Fact& fact : cohort.profile->facts) ballot.cast(fact, nullptr, cohort);
  }
  ballot.add_minorities(outliers);
}

void compare_devices(const std::vector<Cohort>& cohorts, Devices Profile::* kind, std::vector<Outlier>& outliers) {
  const Devices& usual = usual_devices(cohorts, kind);
  std::vector<Ballot> slots(usual.size());
  for (const Cohort& cohort : cohorts) {
    const Devices& devices = cohort.profile->*kind;
    const auto matches = match_slots(usual, devices);
    for (std::size_t slot = 0; slot < usual.size(); ++slot) {
      const std::optional<std::size_t> match = matches[slot];
      slots[slot].cast(presence_fact(*usual[slot], match.has_value()), usual[slot], cohort);
      if (!match) continue;
      for (const Fact& fact : devices[*match]->facts) slots[slot].cast(fact, devices[*match], cohort);
    }
  }
  for (const Ballot& slot : slots) slot.add_minorities(outliers);
}

struct RailRate {
  double rate;
  const FleetNode* node;
  const Device* nic;
};

void add_slow_nics(std::vector<RailRate>& timings, std::vector<Outlier>& outliers) {
  constexpr std::size_t fewest_for_a_median = 3;
  if (timings.size() < fewest_for_a_median) return;
  std::ranges::sort(timings, {}, &RailRate::rate);
  const double median = timings[timings.size() / 2].rate;
  for (const RailRate& timing : timings) {
    if (!is_much_slower(timing.rate, median)) break;
    outliers.push_back(outlier_of(timing.nic, bandwidth_fact(timing.rate), bandwidth_fact(median)));
    outliers.back().nodes = {timing.node->place};
  }
}

// A run with --all-pairs also times the far pairs, so it is compared only with other such runs.
void compare_bandwidths(const std::vector<Cohort>& cohorts, std::vector<Outlier>& outliers) {
  const Devices& usual = usual_devices(cohorts, &Profile::nics);
  // By slot, and by whether all pairs were timed.
  std::map<std::pair<std::size_t, bool>, std::vector<RailRate>> timings;
  for (const Cohort& cohort : cohorts) {
    const Devices& nics = cohort.profile->nics;
    const auto matches = match_slots(usual, nics);
    for (const FleetNode* node : cohort.nodes) {
      if (node->bandwidths.empty()) continue;
      for (std::size_t slot = 0; slot < usual.size(); ++slot) {
        const std::optional<std::size_t> match = matches[slot];
        if (match && node->bandwidths[*match] > 0)
          timings[{slot, node->timed_all_pairs}].push_back({node->bandwidths[*match], node, nics[*match]});
      }
    }
  }
  for (auto& [slot, of_slot] : timings) add_slow_nics(of_slot, outliers);
}

std::map<std::string, std::vector<Cohort>> cohorts_by_hardware(const std::vector<FleetNode>& nodes) {
  std::map<std::string, std::vector<Cohort>> by_hardware;
  std::map<const Profile*, std::size_t> places;
  for (const FleetNode& node : nodes) {
    std::vector<Cohort>& cohorts = by_hardware[node.profile->hardware];
    const auto [place, is_new] = places.try_emplace(node.profile, cohorts.size());
    if (is_new) cohorts.push_back({.profile = node.profile});
    cohorts[place->second].nodes.push_back(&node);
  }
  return by_hardware;
}

}  // namespace

std::vector<Outlier> find_outliers(const std::vector<FleetNode>& nodes) {
  std::vector<Outlier> outliers;
  for (const auto& [hardware, cohorts] : cohorts_by_hardware(nodes)) {
    compare_node_facts(cohorts, outliers);
    compare_devices(cohorts, &Profile::gpus, outliers);
    compare_devices(cohorts, &Profile::nics, outliers);
    compare_bandwidths(cohorts, outliers);
  }
  for (Outlier& outlier : outliers) {
    outlier.hosts = collect(outlier.nodes, [&](std::size_t place) { return nodes[place].host; });
    std::ranges::sort(outlier.hosts, natural_less);
  }
  std::ranges::stable_sort(outliers, [](const Outlier& left, const Outlier& right) {
    if (left.hosts.size() != right.hosts.size()) return left.hosts.size() < right.hosts.size();
    return natural_less(left.hosts[0], right.hosts[0]);
  });
  return outliers;
}

}  // namespace gdr
