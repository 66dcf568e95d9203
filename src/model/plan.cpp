#include "gdr/model/plan.hpp"

#include <set>

#include "gdr/base/algorithms.hpp"
#include "model/scope.hpp"

namespace gdr {
namespace {

using Row = std::span<Pair>;
using NicSet = std::set<const Nic*>;

std::vector<Pair*> nearest(Row row, const NicSet& pool) {
  const auto rank = [](const Pair& pair) { return std::pair(!pair.distance, pair.distance); };
  std::vector<Pair*> best;
  for (Pair& pair : row) {
    if (!pool.contains(pair.nic) || (!best.empty() && rank(pair) > rank(*best[0]))) continue;
    if (!best.empty() && rank(pair) < rank(*best[0])) best.clear();
    best.push_back(&pair);
  }
  return best;
}

// Each GPU takes the least used of its nearest NICs; then each NIC that is left goes to the least loaded GPU.
void share_out(const std::vector<std::vector<Pair*>>& choices) {
  std::map<const Nic*, int> uses;
  std::map<const Gpu*, int> load;
  std::map<const Nic*, std::vector<Pair*>> takers;
  const auto take = [&](Pair* pair) { pair->is_default = true, ++uses[pair->nic], ++load[pair->gpu]; };
  for (const auto& pairs : choices) {
    if (!pairs.empty()) take(*std::ranges::min_element(pairs, {}, [&](const Pair* pair) { return uses[pair->nic]; }));
    for (Pair* pair : pairs) takers[pair->nic].push_back(pair);
  }
  for (const auto& [nic, pairs] : takers) {
    if (uses[nic] == 0) take(*std::ranges::min_element(pairs, {}, [&](const Pair* pair) { return load[pair->gpu]; }));
  }
}

// A replay judges the pairs that the run tried, as far as they are still in scope.
void follow_recorded_plan(Row row, const Strings& names) {
  const auto recorded = [&](const Pair& pair) { return has(names, pair.nic->name); };
  if (std::ranges::none_of(row, recorded)) return;
  for (Pair& pair : row) pair.is_default = recorded(pair);
}

}  // namespace

std::span<const Pair> Plan::pairs_of(const Gpu& gpu) const {
  const auto row = static_cast<std::size_t>(std::ranges::find(gpus, &gpu) - gpus.begin());
  return std::span(pairs).subspan(row * nics.size(), nics.size());
}

std::vector<Pair> Plan::default_pairs() const {
  return filter(pairs, [](const Pair& pair) { return pair.is_default; });
}

Plan make_plan(const Node& node, const Trials& trials, const Policy& policy) {
  Plan plan;
  choose_gpus(node, trials, policy, plan);
  choose_nics(node, trials, policy, plan);
  for (const Gpu* gpu : plan.gpus) {
    const PciFunction& function = node.function(gpu->pci);
    for (const Nic* nic : plan.nics) plan.pairs.push_back({gpu, nic, distance(function, node.function(nic->pci))});
  }
  const auto row = [&](std::size_t index) {
    return Row(plan.pairs).subspan(index * plan.nics.size(), plan.nics.size());
  };

  // Registration needs no link, so it is tried even where every port is down.
  const auto& members = plan.usable.empty() ? plan.openable : plan.usable;
  const NicSet pool(members.begin(), members.end());
  std::vector<std::vector<Pair*>> choices;
  choices.reserve(plan.gpus.size());
  for (std::size_t i = 0; i < plan.gpus.size(); ++i) choices.push_back(nearest(row(i), pool));
  share_out(choices);
  for (std::size_t i = 0; i < plan.gpus.size(); ++i) {
    follow_recorded_plan(row(i), trials.gpu(plan.gpus[i]->pci).default_nics.value_or(Strings{}));
  }
  for (Pair& pair : plan.pairs) pair.selected = pair.is_default || (policy.all_pairs && pool.contains(pair.nic));
  return plan;
}

}  // namespace gdr
