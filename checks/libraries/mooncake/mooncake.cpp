// Will Mooncake use GPUDirect RDMA? It has one route, never falls back, and registers each buffer on every NIC.
#include "checks/logs/rules.hpp"

#include "base/quoting.hpp"
#include "checks/libraries/route_choice.hpp"
#include "checks/libraries/setting_findings.hpp"
#include "gdr/reader.hpp"

namespace gdr::checks {
namespace {

constexpr const char* mooncake_wheel = "mooncake_transfer_engine*.dist-info";
constexpr std::string_view mooncake_variables =
    "WITH_NVIDIA_PEERMEM MC_TE_FILTERS MC_GID_INDEX MC_FORCE_TCP MC_USE_TENT NCCL_IB_GID_INDEX";

constexpr Change has_route_switch{
    "0.3.11", "Reads `WITH_NVIDIA_PEERMEM`, and uses dma-buf without it. Before, its wheels use peer memory"};
constexpr Change prefers_peer_memory{"0.3.11.post1", "Uses peer memory without it"};
constexpr std::array mooncake_changes{has_route_switch, prefers_peer_memory};

std::string mooncake_version(const Facts& facts) { return wheel_version(facts.node.library(mooncake_wheel)); }

class MooncakeRules {
 public:
  explicit MooncakeRules(const Facts& facts) : facts_(facts), version_(mooncake_version(facts)) {}

  GdrUse judge() const {
    const std::string wheel(base_name(facts_.node.library(mooncake_wheel).value_or("")));
    if (const auto tcp = find("MC_FORCE_TCP")) return turned_off(*tcp, "With any value, Mooncake uses TCP.", "");
    if (contains(wheel, "non_cuda")) {
      return {.uses_gdr = UsesGdr::no,
              .reason = "the installed wheel is built without CUDA",
              .way_round = {"# Install the wheel mooncake-transfer-engine in place of the one for non-cuda."}};
    }
    if (find("MC_USE_TENT")) return {UsesGdr::unknown, "MC_USE_TENT picks an engine with rules of its own"};
    return combine(judge_gpus(facts_, [&](const PairStates& usable) { return judge_nics(usable); }), "GPU");
  }

  // Its own variables show that a site runs it, wherever its files are.
  bool is_in_use() const {
    const auto is_set = [&](const std::string& name) {
      return !name.starts_with("NCCL_") && facts_.node.settings.setting(name);
    };
    return version_.known() || std::ranges::any_of(words(mooncake_variables), is_set);
  }

 private:
  std::optional<Setting> find(VariableIn<mooncake_variables> variable) const {
    return facts_.node.settings.setting(variable.name);
  }

  Route route() const {
    const auto wish = find("WITH_NVIDIA_PEERMEM");
    if (!version_.has(has_route_switch)) return Route::peermem;
    const bool by_peer_memory =
        wish ? is_one_of(lower(wish->value), {"1", "true", "on", "yes"}) : version_.has(prefers_peer_memory);
    return by_peer_memory ? Route::peermem : Route::dmabuf;
  }

  // Its route is closed. The other one may be open.
  GdrUse with_way_round(GdrUse use, const PairState& pair) const {
    const Route other = route() == Route::peermem ? Route::dmabuf : Route::peermem;
    if (!pair.routes[other].open()) return use;
    const std::string setting = say("WITH_NVIDIA_PEERMEM={}", other == Route::peermem ? 1 : 0);
    const std::string from = version_.has(has_route_switch) ? "" : say("from {}, ", has_route_switch.since);
    const std::string remedy = say("{}{} makes it use {}", from, setting, route_label(other));
    const std::string fault = pair.routes[route()].broke ? "fails on " + pair.nic->name : "is not set up";
    use.reason = say("it uses only {}, which {}; {}", route_label(route()), fault, remedy);
    use.way_round = {say("# Change Mooncake's route where the job starts: {}.", remedy), "export " + setting};
    return use;
  }

  GdrUse judge_nics(const PairStates& usable) const {
    if (usable[0]->nic->family == NicFamily::efa) return {UsesGdr::unknown, "on EFA it has rules of its own"};
    const auto filters = find("MC_TE_FILTERS");
    const Strings listed = split(filters.value_or(Setting{}).value, ",");
    const PairStates opened =
        filter(usable, [&](const PairState* pair) { return listed.empty() || has(listed, pair->nic->name); });
    if (opened.empty())
      return turned_off(*filters, "This names no usable NIC, so Mooncake uses TCP.", rail_names(facts_));
    for (const PairState* pair : opened) {
      const bool is_refused = pair->routes[route()].closed() && !facts_.trial(*pair).routes[route()].registered;
      if (is_refused && !gid_fault(*pair)) return with_way_round(judge_route(*pair), *pair);
    }
    // It goes by the distance alone, and so takes a slow NIC beside a fast one.
    const auto nearest = std::ranges::min(opened, is_nearer, &PairState::distance)->distance;
    const PairStates chosen = filter(opened, [&](const PairState* pair) { return pair->distance == nearest; });
    return judge_pairs(chosen, [&](const PairState& pair) { return gid_fault(pair).value_or(judge_route(pair)); });
  }

  GdrUse judge_route(const PairState& pair) const { return judge_chosen_route(facts_, pair, {}, route()); }

  std::optional<GdrUse> gid_fault(const PairState& pair) const {
    const auto own = find("MC_GID_INDEX");
    return empty_gid_named(own ? own : find("NCCL_IB_GID_INDEX"), *pair.nic, "Mooncake");
  }

  const Facts& facts_;
  LibraryVersion version_;
};

Consumer assess_mooncake(const Facts& facts) {
  const MooncakeRules rules(facts);
  Consumer consumer{rules.judge()};
  consumer.wanted = rules.is_in_use() || has(facts.policy.required, "mooncake");
  if (!consumer.wanted) consumer.findings.clear();
  return consumer;
}

const Check jobs_mooncake{
    .id = "jobs.mooncake",
    .area = "mooncake",
    .title = "Mooncake will use GDR",
    .needs = {"nic.support"},
    .codes = with_common_codes({}),
    .run = [](const Facts& facts, CheckResult& out) { report_consumer(facts, "mooncake", out); },
};

}  // namespace

extern const Library mooncake_library{
    .name = "mooncake",
    .title = "Mooncake",
    .variables = mooncake_variables,
    .read = [](const Reader& reader,
               Node& node) { node.libraries[mooncake_wheel] = reader.ask(Kind::library, mooncake_wheel); },
    .changes = mooncake_changes,
    .version = mooncake_version,
    .checks = {&jobs_mooncake},
    .assess = assess_mooncake,
    .lists_nic = [](const Node& node, const Nic& nic) { return node.settings.lists("MC_TE_FILTERS", nic.name); },
    .keep_to_rails = [](const Facts& facts) { return "export MC_TE_FILTERS=" + shell_word(rail_names(facts)); },
    .far_nics_list = "MC_TE_FILTERS",
    .needs_every_nic = true,
    .log_rules = rules::mooncake_family,
    .topics = "mooncake sglang vllm",
    .topic_codes = {Code::peermem_not_loaded, Code::memory_not_rdma_capable, Code::roce_gid_missing,
                    Code::front_end_nic},
};

}  // namespace gdr::checks
