// Will NVSHMEM and DeepEP get GPU-initiated RDMA, in which the GPU itself tells the NIC to send?
#include "checks/libraries/nvshmem/nvshmem.hpp"
#include "base/numbers.hpp"
#include "base/quoting.hpp"
#include "checks/libraries/route_choice.hpp"
#include "checks/libraries/setting_findings.hpp"
#include "checks/logs/rules.hpp"
#include "gdr/check.hpp"
#include "gdr/reader.hpp"

namespace gdr::checks {
namespace {

constexpr const char* nvshmem_wheel = "nvidia_nvshmem_*.dist-info";

std::optional<Setting> nvshmem_setting(const Node& node, nvshmem::Variable variable) {
  return node.settings.setting(variable.name);
}

// The file of a wheel has no version in its name.
std::string nvshmem_version(const Facts& facts) {
  const Answer& file = facts.node.library(nvshmem::soname);
  const bool is_from_wheel = contains(file.value_or(""), "/nvidia/nvshmem/");
  return is_from_wheel ? wheel_version(facts.node.library(nvshmem_wheel)) : library_version(file);
}

// NVSHMEM reads a value as true unless it starts with 0, n or f.
std::optional<Setting> if_true(const Node& node, nvshmem::Variable variable) {
  const auto setting = nvshmem_setting(node, variable);
  return setting && !is_one_of(lower(setting->value.substr(0, 1)), {"0", "n", "f"}) ? setting : std::nullopt;
}

bool is_mlx5(const Nic* nic) { return nic->family == NicFamily::mlx5; }

// The list is [^]name[:port],..., with exact names.
bool nvshmem_admits(const std::optional<Setting>& list, const Nic& nic) {
  if (!list) return true;
  const bool excludes = list->value.starts_with('^');
  const Strings entries = split(list->value.substr(excludes ? 1 : 0), ",");
  const int port = nic.port().number;
  const auto matches = [&](const std::string& entry) {
    const auto [name, rest] = cut(entry, ':');
    return name == nic.name && (rest.empty() || parse_integer(cut(rest, ':').first) == port);
  };
  return entries.empty() || std::ranges::any_of(entries, matches) != excludes;
}

// Who tells the NIC that there is work. The driver lets an administrator's job do without the option, and no other.
GdrUse judge_handler(const Node& node, const GdrUse& route) {
  const auto handler = nvshmem_setting(node, "NVSHMEM_IBGDA_NIC_HANDLER");
  const std::string chosen = handler ? lower(trim(handler->value)) : "auto";
  if (!is_one_of(chosen, {"auto", "gpu", "cpu", "cpu_host_memory"}))
    return turned_off(*handler, "NVSHMEM knows only auto, gpu, cpu and cpu_host_memory, and refuses this value.",
                      "auto");
  if (chosen == "cpu" && node.module("gdrdrv").unloaded())
    return turned_off(*handler, "This needs GDRCopy, whose module is not loaded.", "auto");
  if (chosen.starts_with("cpu")) return {UsesGdr::partly, say("with {} the CPU starts each transfer", handler->text())};
  const auto allowed = mapping_allowed(node);
  if (!allowed) return {UsesGdr::unknown, "the driver's parameters were not seen"};
  if (*allowed) return route;
  return {chosen == "gpu" ? UsesGdr::no : UsesGdr::partly,
          "without the driver option PeerMappingOverride, only the CPU may start a transfer",
          {Code::ibgda_not_enabled}};
}

bool name_is_taken(const Facts& facts, const Nic& nic) {
  const LibraryVersion version(nvshmem_version(facts));
  const auto setting = nvshmem_setting(facts.node, "NVSHMEM_HCA_PREFIX");
  const bool takes_any = version.has(nvshmem::takes_any_name);
  const std::string usual = takes_any ? "^smi" : "mlx5";
  const std::string prefix = setting && version.has(nvshmem::reads_prefix) ? setting->value : usual;
  if (takes_any && prefix.starts_with('^')) return !contains(nic.name, prefix.substr(1));
  return contains(nic.name, prefix);
}

// Such as "mlx" or "ibp".
std::string prefix_of(const Nic& nic) { return nic.name.substr(0, 3); }

GdrUse no_name_is_taken(const Facts& facts, const Nic& nic) {
  const bool can_be_told = LibraryVersion(nvshmem_version(facts)).has(nvshmem::reads_prefix);
  const auto setting = nvshmem_setting(facts.node, "NVSHMEM_HCA_PREFIX");
  if (setting && can_be_told)
    return turned_off(*setting, "No NIC has that in its name, so NVSHMEM skips them all.", prefix_of(nic));
  const std::string step = can_be_told ? "export NVSHMEM_HCA_PREFIX=" + shell_word(prefix_of(nic))
                                       : say("# Use NVSHMEM {} or later.", nvshmem::takes_any_name.since);
  const std::string remedy = can_be_told ? say(", unless NVSHMEM_HCA_PREFIX={} is set", prefix_of(nic)) : "";
  return {.uses_gdr = UsesGdr::no,
          .reason = say("this NVSHMEM skips {}, whose name lacks mlx5{}", nic.name, remedy),
          .way_round = {step}};
}

// The NIC's queues are in GPU memory too. They are registered by another call, which got dma-buf later.
std::optional<GdrUse> queues_lack_route(const Facts& facts, const PairState& pair) {
  const Version first_kernel{6, 1};
  const Version first_libibverbs{1, 14, 43};
  const auto memory = nvshmem_setting(facts.node, "NVSHMEM_IBGDA_FORCE_NIC_BUF_MEMTYPE");
  if (pair.routes[Route::peermem].open() || (memory && lower(memory->value) != "gpumem")) return std::nullopt;
  const Version verbs = numbers_in(library_version(facts.node.library(soname::verbs)));
  const bool has_new_verbs = verbs.empty() || verbs >= first_libibverbs;
  if (has_new_verbs && numbers_in(facts.node.platform.kernel) >= first_kernel) return std::nullopt;
  return GdrUse{UsesGdr::unknown,
                "its queues need peer memory, or Linux 6.1 and rdma-core 43 or a backport; "
                "NVSHMEM_IBGDA_FORCE_NIC_BUF_MEMTYPE=hostmem does without"};
}

GdrUse judge_ibgda_pair(const Facts& facts, const PairState& pair) {
  const Node& node = facts.node;
  if (auto fault = empty_gid_named(nvshmem_setting(node, "NVSHMEM_IB_GID_INDEX"), *pair.nic, "NVSHMEM")) return *fault;
  RouteRules rules{.uses_vmm = !if_true(node, "NVSHMEM_DISABLE_CUDA_VMM"),
                   .fallback = Fallback::after_refused_registration,
                   .peer_markers = {marker::nv_mem, marker::nvidia_peermem}};
  if (const auto off = if_true(node, "NVSHMEM_IB_DISABLE_DMABUF"))
    rules.dmabuf_off = turned_off(*off, "This turns off dma-buf, and NVSHMEM finds no peer memory.", "");
  GdrUse route = judge_route_choice(facts, pair, rules);
  if (route.uses_gdr == UsesGdr::no) return route;
  if (route.uses_gdr == UsesGdr::yes) route = queues_lack_route(facts, pair).value_or(route);
  return judge_handler(node, route);
}

bool maps_nics_by_rank(const Node& node) { return if_true(node, "NVSHMEM_ENABLE_NIC_PE_MAPPING").has_value(); }

GdrUse judge_ibgda(const Facts& facts, const PairStates& usable) {
  const PairStates mlx5 = filter(usable, [](const PairState* pair) { return is_mlx5(pair->nic); });
  if (mlx5.empty()) return {UsesGdr::no, "it needs a ConnectX or BlueField NIC"};
  const PairStates named = filter(mlx5, [&](const PairState* pair) { return name_is_taken(facts, *pair->nic); });
  if (named.empty()) return no_name_is_taken(facts, *nearest_pairs(mlx5)[0]->nic);
  auto list = nvshmem_setting(facts.node, "NVSHMEM_HCA_LIST");
  if (!list) list = nvshmem_setting(facts.node, "NVSHMEM_HCA_PE_MAPPING");
  const PairStates listed = filter(named, [&](const PairState* pair) { return nvshmem_admits(list, *pair->nic); });
  if (listed.empty())
    return turned_off(*list, "This leaves NVSHMEM no usable NIC.",
                      list->name.ends_with("LIST") ? rail_ports(facts) : "");
  const PairStates chosen = maps_nics_by_rank(facts.node) ? listed : PairStates{nearest_pairs(listed)[0]};
  return judge_pairs(chosen, [&](const PairState& pair) { return judge_ibgda_pair(facts, pair); });
}

// What a `yes` depends on.
std::string ibgda_provisos(const Facts& facts, const Consumer& consumer) {
  std::string provisos;
  if (!nvshmem_setting(facts.node, "NVSHMEM_IB_ENABLE_IBGDA"))
    provisos += ", once the job sets NVSHMEM_IB_ENABLE_IBGDA=1";
  const auto renamed = std::ranges::find_if(
      facts.plan.usable, [&](const Nic* nic) { return !contains(nic->name, "mlx5") && has(consumer.nics, nic->name); });
  const bool may_be_skipped = nvshmem_version(facts).empty() && !nvshmem_setting(facts.node, "NVSHMEM_HCA_PREFIX");
  if (renamed != facts.plan.usable.end() && may_be_skipped)
    provisos +=
        say("; NVSHMEM before {} needs NVSHMEM_HCA_PREFIX={}", nvshmem::takes_any_name.since, prefix_of(**renamed));
  if (maps_nics_by_rank(facts.node) && facts.plan.gpus.size() > 1)
    provisos += "; with NVSHMEM_ENABLE_NIC_PE_MAPPING all ranks of DeepEP's normal mode share the first NIC";
  return provisos;
}

Consumer assess_ibgda(const Facts& facts) {
  const auto enabled = nvshmem_setting(facts.node, "NVSHMEM_IB_ENABLE_IBGDA");
  const bool switched_off = enabled && !if_true(facts.node, "NVSHMEM_IB_ENABLE_IBGDA");
  const auto judge = [&](const PairStates& usable) { return judge_ibgda(facts, usable); };
  Consumer consumer{switched_off ? GdrUse{UsesGdr::no, say("{} turns it off", enabled->text())}
                                 : combine(judge_gpus(facts, judge), "GPU")};
  const bool asked_for = (enabled && !switched_off) || has(facts.policy.required, "ibgda");
  consumer.wanted = asked_for || consumer.uses_gdr == UsesGdr::yes;
  if (consumer.uses_gdr == UsesGdr::yes) consumer.reason += ibgda_provisos(facts, consumer);
  if (mapping_allowed(facts.node) == false && std::ranges::any_of(facts.plan.nics, is_mlx5))
    consumer.findings.push_back(mapping_not_allowed(facts.node));
  return consumer;
}

const Check jobs_ibgda{
    .id = "jobs.ibgda",
    .area = "ibgda",
    .title = "NVSHMEM can use GPU-initiated RDMA",
    .needs = {"nic.support"},
    .codes = with_common_codes({Code::ibgda_not_enabled, Code::library_defect}),
    .run = [](const Facts& facts, CheckResult& out) { report_consumer(facts, "ibgda", out); },
};

bool has_roce_rail(const Facts& facts) {
  return std::ranges::any_of(facts.plan.rails, [](const Nic* nic) { return nic->port().ethernet(); });
}

constexpr std::array nvshmem_defects{Defect{"3.4.5", "3.5.19", nvshmem::unset_address_handle,
                                            "https://github.com/NVIDIA/nvshmem/issues/21", has_roce_rail}};

}  // namespace

extern const Library nvshmem_library{
    .name = "ibgda",
    .title = "IBGDA",
    .soname = nvshmem::soname,
    .wheel_folder = "nvidia/nvshmem/lib",
    .variables = nvshmem::variables,
    .read = [](const Reader& reader,
               Node& node) { node.libraries[nvshmem_wheel] = reader.ask(Kind::library, nvshmem_wheel); },
    .public_names = "nvshmem",
    .changes = nvshmem::changes,
    .defects = nvshmem_defects,
    .version = nvshmem_version,
    .checks = {&jobs_ibgda},
    .assess = assess_ibgda,
    .lists_nic = [](const Node& node, const Nic& nic) { return node.settings.lists("NVSHMEM_HCA_LIST", nic.name); },
    .shared_variables = "NVSHMEM_IB_ENABLE_IBGDA NVSHMEM_DISABLE_CUDA_VMM",
    .keep_to_rails = [](const Facts& facts) { return "export NVSHMEM_HCA_LIST=" + shell_word(rail_ports(facts)); },
    .log_rules = rules::nvshmem_family,
    .topics = "nvshmem deepep peermappingoverride",
    .topic_codes = {Code::ibgda_not_enabled, Code::peermem_not_loaded, Code::library_defect},
};

}  // namespace gdr::checks
