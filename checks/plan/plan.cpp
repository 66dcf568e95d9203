#include "checks/plan/plan.hpp"

#include <cerrno>
#include <set>

#include "base/algorithms.hpp"
#include "checks/plan/parts.hpp"

namespace gdr {
namespace {

using Row = std::span<Pair>;  // one GPU with each NIC in scope

Row row_of(Plan& plan, std::size_t gpu) { return Row(plan.pairs).subspan(gpu * plan.nics.size(), plan.nics.size()); }

std::vector<Pair*> nearest_in_row(Row row, const Nics& pool) {
  std::vector<Pair*> nearest;
  for (Pair& pair : row) {
    if (!is_among(pool, pair.nic)) continue;
    if (!nearest.empty() && is_nearer(pair.distance, nearest[0]->distance)) nearest.clear();
    if (nearest.empty() || pair.distance == nearest[0]->distance) nearest.push_back(&pair);
  }
  return nearest;
}

// Each GPU takes the least used of its nearest NICs; then each NIC that is left goes to the least loaded GPU.
void share_out(const std::vector<std::vector<Pair*>>& choices) {
  std::map<const Nic*, int> uses;
  std::map<const Gpu*, int> load;
  const auto uses_of_nic = [&](const Pair* pair) { return uses[pair->nic]; };
  const auto load_of_gpu = [&](const Pair* pair) { return load[pair->gpu]; };
  const auto take = [&](Pair* pair) {
    pair->is_default = true;
    ++uses[pair->nic];
    ++load[pair->gpu];
  };
  std::map<const Nic*, std::vector<Pair*>> takers;
  for (const auto& pairs : choices) {
    if (!pairs.empty()) take(std::ranges::min(pairs, {}, uses_of_nic));
    for (Pair* pair : pairs) takers[pair->nic].push_back(pair);
  }
  for (const auto& [nic, pairs] : takers) {
    if (uses[nic] == 0) take(std::ranges::min(pairs, {}, load_of_gpu));
  }
}

// A replay judges the pairs that the run tried, as far as they are still in scope. Releases that knew no rails also
// tried other NICs, which count only where the GPU tried no rail.
void follow_recorded_plan(Row row, const Strings& names, const Nics& pool) {
  const std::set<std::string_view> recorded(names.begin(), names.end());
  const auto tried = [&](const Pair& pair) { return recorded.contains(pair.nic->name); };
  const auto tried_from_pool = [&](const Pair& pair) { return tried(pair) && is_among(pool, pair.nic); };
  if (std::ranges::none_of(row, tried)) return;
  const bool pool_was_tried = std::ranges::any_of(row, tried_from_pool);
  for (Pair& pair : row) pair.is_default = pool_was_tried ? tried_from_pool(pair) : tried(pair);
}

void choose_rails(const Node& node, const Policy& policy, Plan& plan) {
  const bool named = !policy.nics.empty();
  const Nics distinct = named ? plan.candidates : one_per_uplink(node, plan);
  plan.all_rails = named ? distinct : find_rails(node, distinct);
  plan.twin_sets = sort_into_twins(node, plan.all_rails);
  // Registration needs no link, so it is tried even where every rail is down.
  const Nics& within_reach = plan.has_rail_among(plan.usable) ? plan.usable : plan.openable;
  plan.probed = filter(distinct, [&](const Nic* nic) { return is_among(within_reach, nic); });
}

// With --nic or --expect-rails the site says which rails there are, so none is inferred to be missing.
std::vector<MissingRail> missing_rails_in_scope(const Node& node, const Policy& policy, const Plan& plan) {
  if (!policy.nics.empty() || policy.expect_rails) return {};
  const auto in_scope = [&](const Gpu* gpu) { return has(plan.gpus, gpu); };
  return filter(find_missing_rails(node, plan.all_rails),
                [&](const MissingRail& gap) { return std::ranges::any_of(gap.gpus, in_scope); });
}

void choose_pairs(const Trials& trials, const Policy& policy, Plan& plan) {
  const Nics pool = filter(plan.probed, [&](const Nic* nic) { return plan.is_rail(*nic); });
  std::vector<std::vector<Pair*>> choices;
  choices.reserve(plan.gpus.size());
  for (std::size_t i = 0; i < plan.gpus.size(); ++i) choices.push_back(nearest_in_row(row_of(plan, i), pool));
  share_out(choices);
  for (std::size_t i = 0; i < plan.gpus.size(); ++i) {
    follow_recorded_plan(row_of(plan, i), trials.gpu(plan.gpus[i]->pci).default_nics.value_or(Strings{}), pool);
  }
  for (Pair& pair : plan.pairs) {
    pair.selected = pair.is_default || (policy.all_pairs && is_among(plan.probed, pair.nic));
  }
}

// The rails that are nearest to the GPUs in scope, and those that the GPUs use instead.
Nics rails_serving_scope(Plan& plan) {
  std::set<const Nic*> rails;
  for (std::size_t i = 0; i < plan.gpus.size(); ++i) {
    for (const Pair* pair : nearest_in_row(row_of(plan, i), plan.all_rails)) rails.insert(pair->nic);
  }
  for (const Pair& pair : plan.pairs) {
    if (pair.is_default && plan.is_rail(*pair.nic)) rails.insert(pair.nic);
  }
  return {rails.begin(), rails.end()};
}

}  // namespace

Plan make_plan(const Node& node, const Trials& trials, const Policy& policy) {
  Plan plan;
  choose_gpus(node, trials, policy, plan);
  choose_nics(node, trials, policy, plan);
  choose_rails(node, policy, plan);
  plan.pairs.reserve(plan.gpus.size() * plan.nics.size());
  for (const Gpu* gpu : plan.gpus) {
    const PciFunction& function = node.function(gpu->pci);
    for (const Nic* nic : plan.nics) plan.pairs.push_back({gpu, nic, distance(function, node.function(nic->pci))});
  }
  choose_pairs(trials, policy, plan);
  const bool gpus_narrow_it = policy.nics.empty() && !plan.gpus.empty() && plan.gpus.size() < node.gpus.size();
  plan.rails = gpus_narrow_it ? rails_serving_scope(plan) : plan.all_rails;
  plan.missing_rails = missing_rails_in_scope(node, policy, plan);
  return plan;
}

std::span<const Pair> Plan::pairs_of(const Gpu& gpu) const {
  const auto row = static_cast<std::size_t>(std::ranges::lower_bound(gpus, &gpu) - gpus.begin());
  return std::span(pairs).subspan(row * nics.size(), nics.size());
}

std::vector<Pair> Plan::default_pairs() const {
  return filter(pairs, [](const Pair& pair) { return pair.is_default; });
}

bool Plan::has_rail_among(const Nics& some) const {
  return std::ranges::any_of(some, [&](const Nic* nic) { return is_rail(*nic); });
}

bool Plan::is_withheld(const Nic& nic) const {
  return devices_withheld && nic.node.closed() && nic.node.refusal != EACCES;
}

Nics Plan::twins_of(const Nic& nic) const {
  const auto set = std::ranges::find_if(twin_sets, [&](const Nics& twins) { return is_among(twins, &nic); });
  if (set == twin_sets.end()) return {};
  return filter(*set, [&](const Nic* twin) { return twin != &nic; });
}

Nics Plan::controls_for(const Nic& nic) const {
  return filter(twins_of(nic), [&](const Nic* twin) { return is_usable(*twin); });
}

Nics Plan::active_rails() const {
  return filter(all_rails, [](const Nic* nic) { return nic->port().active(); });
}

Nics Plan::lost_rails(const Gpu& gpu) const {
  const auto row = pairs_of(gpu);
  const auto used = std::ranges::find_if(row, &Pair::is_default);
  Nics lost;
  for (const Pair& pair : row) {
    const bool nearer = used != row.end() && is_nearer(pair.distance, used->distance);
    if (nearer && is_rail(*pair.nic) && !is_usable(*pair.nic)) lost.push_back(pair.nic);
  }
  return lost;
}

}  // namespace gdr
