// Will NVSHMEM and DeepEP get GPU-initiated RDMA, in which the GPU itself tells the NIC to send?
#include "base/numbers.hpp"
#include "base/quoting.hpp"
#include "checks/gpu/driver_advice.hpp"
#include "checks/libraries/route_choice.hpp"
#include "checks/libraries/setting_findings.hpp"
#include "checks/logs/rules.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

constexpr const char* mapping_key = "PeerMappingOverride";

bool nvshmem_reads_as_false(const Setting& setting) {
  return is_one_of(lower(setting.value.substr(0, 1)), {"0", "n", "f"});
}

bool is_mlx5(const Nic* nic) { return nic->family == NicFamily::mlx5; }

// The driver's keys, each as NAME=VALUE.
Strings registry_keys(std::string_view dwords) { return split(dwords, "\"'; \t"); }

bool allows_mapping(const Strings& keys) {
  return std::ranges::any_of(keys, [](const std::string& key) {
    const auto [name, value] = cut(key, '=');
    return lower(name) == lower(mapping_key) && parse_integer(value, 16) > 0;
  });
}

std::optional<std::string> running_dwords(const Node& node) {
  if (!node.driver.parameters.known()) return std::nullopt;
  const auto dwords = node.driver.parameters->find("RegistryDwords");
  if (dwords == node.driver.parameters->end()) return std::nullopt;
  return dwords->second;
}

// Those of the next boot. The option is one string, so the last that modprobe.d gives replaces all before it.
Strings configured_keys(const Node& node) {
  constexpr std::string_view option = "NVreg_RegistryDwords=";
  const std::string options = node.module("nvidia").file.value_or({}).options;
  const std::size_t at = options.rfind(option);
  if (at == options.npos) return {};
  const std::string_view value = std::string_view(options).substr(at + option.size());
  return registry_keys(value.starts_with('"') ? cut(value.substr(1), '"').first : cut(value, ' ').first);
}

std::string merged_dwords(const Node& node) {
  Strings keys = configured_keys(node);
  append(keys, registry_keys(running_dwords(node).value_or("")));
  Strings names{lower(mapping_key)};
  std::string merged;
  for (const std::string& key : keys) {
    const std::string name = lower(cut(key, '=').first);
    if (!has(names, name)) merged += key + ";";
    names.push_back(name);
  }
  return say("{}{}=1;", merged, mapping_key);
}

Strings steps_to_allow_mapping(const Node& node) {
  if (driver_runs_in_container(node)) {
    return {"# The GPU Operator loads the driver. Put this line into nvidia.conf in the ConfigMap that its Helm value",
            "# driver.kernelModuleConfig.name names. It lets any GPU program map the registers of other devices.",
            held_back(say("NVreg_RegistryDwords=\"{}\"", merged_dwords(node)))};
  }
  const std::string line =
      say("options nvidia NVreg_EnableStreamMemOPs=1 NVreg_RegistryDwords=\"{}\"", merged_dwords(node));
  Strings steps{
      "# This lets any user's GPU program map the registers of other devices, so it suits trusted users only.",
      "# The line keeps the site's other keys. Its file is read last, so change them there from now on.",
      say("echo {} | sudo tee /etc/modprobe.d/zz-nvidia-ibgda.conf", shell_word(line))};
  append(steps, rebuild_initramfs(node));
  return all_held_back(steps);
}

Finding mapping_not_allowed(const Node& node) {
  Finding finding{
      .code = Code::ibgda_not_enabled,
      .subjects = {"nvidia"},
      .message = "Only NVSHMEM and DeepEP need the driver option PeerMappingOverride=1, and it is not in effect.",
      .evidence = {{node.driver.parameters.source(), "RegistryDwords: " + running_dwords(node).value_or("")}},
      .fix = {.steps = steps_to_allow_mapping(node), .reboot = true}};
  if (allows_mapping(configured_keys(node))) {
    finding.evidence.push_back({"modprobe.d", join(configured_keys(node), ";")});
    finding.fix.steps = {"# modprobe.d has the option, and the driver was loaded without it."};
    append(finding.fix.steps, rebuild_initramfs(node));
  }
  return finding;
}

// Empty where the driver's parameters were not seen.
std::optional<bool> mapping_allowed(const Node& node) {
  const auto dwords = running_dwords(node);
  if (!dwords) return std::nullopt;
  return allows_mapping(registry_keys(*dwords));
}

// The list is [^]name[:port],..., with exact names.
bool nvshmem_admits(const std::optional<Setting>& list, const Nic& nic) {
  if (!list) return true;
  const bool excludes = list->value.starts_with('^');
  const Strings entries = split(list->value.substr(excludes ? 1 : 0), ",");
  const int port = nic.best_port() ? nic.best_port()->number : 1;
  const auto matches = [&](const std::string& entry) {
    const auto [name, rest] = cut(entry, ':');
    return name == nic.name && (rest.empty() || parse_integer(cut(rest, ':').first) == port);
  };
  return entries.empty() || std::ranges::any_of(entries, matches) != excludes;
}

// Who tells the NIC that there is work. The driver lets an administrator's job do without the option, and no other.
GdrUse judge_handler(const Node& node, const GdrUse& route) {
  const auto handler = node.settings.setting("NVSHMEM_IBGDA_NIC_HANDLER");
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

GdrUse judge_ibgda(const Facts& facts, const PairStates& usable) {
  const Settings& settings = facts.node.settings;
  const PairStates mlx5 = filter(usable, [](const PairState* pair) { return is_mlx5(pair->nic); });
  if (mlx5.empty()) return {UsesGdr::no, "it needs a ConnectX or BlueField NIC"};
  const auto list = settings.setting("NVSHMEM_HCA_LIST");
  const PairStates listed = filter(mlx5, [&](const PairState* pair) { return nvshmem_admits(list, *pair->nic); });
  if (listed.empty()) return turned_off(*list, "This leaves NVSHMEM no usable NIC.", rail_ports(facts));

  RouteRules rules{.fallback = Fallback::after_refused_registration,
                   .peer_markers = {marker::nv_mem, marker::nvidia_peermem}};
  if (const auto off = settings.setting("NVSHMEM_IB_DISABLE_DMABUF"); off && !nvshmem_reads_as_false(*off))
    rules.dmabuf_off = turned_off(*off, "This turns off dma-buf, and NVSHMEM finds no peer memory.", "");
  const auto vmm_off = settings.setting("NVSHMEM_DISABLE_CUDA_VMM");
  rules.uses_vmm = !vmm_off || nvshmem_reads_as_false(*vmm_off);
  const GdrUse route = judge_route_choice(facts, *nearest_pairs(listed)[0], rules);
  return route.uses_gdr == UsesGdr::no ? route : judge_handler(facts.node, route);
}

void check_ibgda(const Facts& facts, CheckResult& out) { report_consumer(facts, "ibgda", out); }

Consumer assess_ibgda(const Facts& facts) {
  const auto enabled = facts.node.settings.setting("NVSHMEM_IB_ENABLE_IBGDA");
  const bool switched_off = enabled && nvshmem_reads_as_false(*enabled);
  const auto judge = [&](const Gpu&, const PairStates& usable) { return judge_ibgda(facts, usable); };
  Consumer consumer = consumer_from(switched_off ? GdrUse{UsesGdr::no, say("{} turns it off", enabled->text())}
                                                 : judge_gpus(facts, judge));
  const bool asked_for = (enabled && !switched_off) || has(facts.policy.required, "ibgda");
  consumer.wanted = asked_for || consumer.uses_gdr == UsesGdr::yes;
  if (!enabled && consumer.uses_gdr == UsesGdr::yes) consumer.reason += ", once the job sets NVSHMEM_IB_ENABLE_IBGDA=1";
  if (mapping_allowed(facts.node) == false && std::ranges::any_of(facts.plan.nics, is_mlx5))
    consumer.findings.push_back(mapping_not_allowed(facts.node));
  return consumer;
}

const Check jobs_ibgda{
    .id = "jobs.ibgda",
    .area = "ibgda",
    .title = "NVSHMEM can use GPU-initiated RDMA",
    .needs = {"nic.support"},
    .codes = {Code::ibgda_not_enabled, Code::env_disables_gdr, Code::job_without_gdr, Code::not_observed},
    .run = check_ibgda,
};

}  // namespace

extern const Library nvshmem_library{
    .name = "ibgda",
    .title = "IBGDA",
    .variables =
        "NVSHMEM_IB_ENABLE_IBGDA NVSHMEM_IBGDA_NIC_HANDLER NVSHMEM_IB_DISABLE_DMABUF NVSHMEM_HCA_LIST "
        "NVSHMEM_DISABLE_CUDA_VMM",
    .checks = {&jobs_ibgda},
    .assess = assess_ibgda,
    .lists_nic = [](const Node& node, const Nic& nic) { return node.settings.lists("NVSHMEM_HCA_LIST", nic.name); },
    .shared_variables = "NVSHMEM_IB_ENABLE_IBGDA NVSHMEM_DISABLE_CUDA_VMM",
    .log_rules = rules::nvshmem_family,
    .topics = "nvshmem deepep peermappingoverride",
    .topic_codes = {Code::ibgda_not_enabled, Code::peermem_not_loaded},
};

}  // namespace gdr::checks
