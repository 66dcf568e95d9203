// Will NCCL use GPUDirect RDMA?
#include "checks/libraries/nccl/nccl.hpp"

#include "checks/libraries/efa/libfabric.hpp"
#include "checks/libraries/setting_findings.hpp"
#include "checks/logs/rules.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

std::string installed_nccl_version(const Facts& facts) {
  const std::string answered = facts.trials.libraries.find(nccl::version_step).value_or("");
  return answered.empty() ? library_version(facts.node.library(soname::nccl)) : answered;
}

// The reason, if the copy that jobs use is missing or did not load, so that no version's rules are known to apply.
std::optional<std::string> why_nccl_is_in_doubt(const Facts& facts) {
  if (auto trouble = why_library_did_not_load(facts, soname::nccl, "ncclGetVersion")) return trouble;
  const std::string named = facts.policy.file_of("nccl");
  if (named.empty() || !facts.node.source->shows_a_process) return std::nullopt;
  if (!facts.node.library(soname::nccl).known()) return say("there is no file {}", named);
  if (facts.live() && installed_nccl_version(facts).empty()) return say("{} could not be loaded as NCCL", named);
  return std::nullopt;
}

// This overrides a run too, whose ranks meet over another interface than the job's.
void fail_to_start(const Setting& interface, Consumer& consumer) {
  consumer.uses_gdr = UsesGdr::no;
  consumer.reason = say("{} matches no interface, so it cannot start", interface.text());
  add_once(consumer.causes, Code::env_disables_gdr);
  consumer.findings.push_back(disabling_setting(
      interface, "No interface here has such a name, and NCCL cannot start without one. ip -br address lists them.",
      ""));
}

Consumer assess_nccl(const Facts& facts) {
  const NcclSettings settings = nccl_settings(facts);
  const auto settled = nccl_by_settings_alone(facts, settings);
  const std::vector<GdrUse> predictions =
      settled ? std::vector(facts.plan.gpus.size(), *settled) : predict_nccl(facts, settings);
  const GdrUse predicted = settled.value_or(combine(predictions, "GPU"));
  Consumer consumer = was_to_be_run(facts, "nccl") ? measure(facts, "nccl", predictions, judge_nccl_run)
                                                   : Consumer{in_doubt(predicted, why_nccl_is_in_doubt(facts))};
  if (const auto interface = nccl_missing_interface(facts.node)) fail_to_start(*interface, consumer);
  append(consumer.findings, nccl_ignored_settings(facts.node, settings));
  if (!settled && !uses_efa(facts)) append(consumer.findings, nccl_network_findings(facts, settings));
  const Answer plugin = nccl_plugin(facts.node);
  consumer.plugin = plugin.value_or(plugin.absent() && facts.node.library(soname::nccl).known() ? "none" : "");
  return consumer;
}

const Check jobs_nccl{
    .id = "jobs.nccl",
    .area = "nccl",
    .title = "NCCL will use GDR",
    .needs = {"nic.support"},
    .codes = with_common_codes({Code::env_value_ignored, Code::roce_gid_missing, Code::link_layer_mismatch,
                                Code::nccl_misses_peermem, Code::nccl_plugin_missing, Code::library_defect}),
    .run = [](const Facts& facts, CheckResult& out) { report_consumer(facts, "nccl", out); },
};

// Jobs often bring their own NCCL, so an old version counts only where the site names it as theirs.
std::string_view nccl_opt_out_of(const Facts& facts, Route route) {
  const bool is_named = !facts.policy.file_of("nccl").empty();
  const NcclSettings settings = is_named ? nccl_settings(facts) : NcclSettings(facts.node, "");
  if (route == Route::peermem || !settings.complete()) return "";
  if (route == Route::data_direct) return settings.uses_data_direct() ? "NCCL_IB_DATA_DIRECT=0" : "";
  const bool off_in_plugin = uses_efa(facts) && efa_plugin_dmabuf_off(settings);
  const bool is_off = settings.if_zero("NCCL_DMABUF_ENABLE") || off_in_plugin;
  return settings.has(nccl::has_dmabuf) && !is_off ? "NCCL_DMABUF_ENABLE=0" : "";
}

bool nccl_lists_nic(const Node& node, const Nic& nic) {
  const NcclSettings settings(node);
  return settings.find("NCCL_IB_HCA") && nccl_port(settings, nic) != nullptr;
}

// A variable that is not set has its default, so that one which is set to that is no difference.
std::vector<Setting> shared_nccl_settings(const Facts& facts) {
  struct Default {
    NcclVariable variable;
    const char* value;
  };
  constexpr Default defaults[] = {{"NCCL_NET", "not set"},
                                  {"NCCL_NET_PLUGIN", "not set"},
                                  {"NCCL_IB_DISABLE", "0"},
                                  {"NCCL_IB_ADDR_FAMILY", "AF_INET"},
                                  {"NCCL_IB_ROCE_VERSION_NUM", "2"},
                                  {"NCCL_IB_SL", "0"},
                                  {"NCCL_IB_TC", "0"},
                                  {"NCCL_ALGO", "not set"},
                                  {"NCCL_PROTO", "not set"},
                                  {"NCCL_BUFFSIZE", "4194304"},
                                  {"NCCL_CROSS_NIC", "2"},
                                  {"NCCL_IB_QPS_PER_CONNECTION", "1"},
                                  {"NCCL_IB_MERGE_NICS", "1"}};
  const NcclSettings settings = nccl_settings(facts);
  if (!settings.complete()) return {};
  std::vector<Setting> shared;
  for (const auto& [variable, usual] : defaults)
    shared.push_back(settings.find(variable).value_or(Setting{std::string(variable.name), usual}));
  const Answer plugin = nccl_plugin(facts.node);
  if (plugin.known() || plugin.absent())
    shared.push_back({"NCCL network plugin", std::string(base_name(plugin.value_or("none")))});
  return shared;
}

PortChoice choose_nccl_port(const Node& node, const Nic& nic, const Port& port) {
  return nccl_port_choice(NcclSettings(node), nic, port);
}

constexpr std::array nccl_defects{
    Defect{"2.21", "2.26", nccl::gid_gaps, "https://github.com/NVIDIA/nccl/issues/1573", nccl_meets_gid_gap}};

}  // namespace

NcclSettings nccl_settings(const Facts& facts) { return {facts.node, installed_nccl_version(facts)}; }

extern const Library nccl_library{
    .name = "nccl",
    .title = "NCCL",
    .soname = soname::nccl,
    .wheel_folder = "nvidia/nccl/lib",
    .has_file_option = true,
    .variables = nccl_variables,
    .private_variables = private_nccl_variables,
    .settings_files = nccl_settings_files,
    .read = read_nccl_files,
    .public_names = "nccl.conf .nccl.conf nvidia-topologyd virtualTopology.xml",
    .changes = nccl::changes,
    .defects = nccl_defects,
    .version = installed_nccl_version,
    .checks = {&jobs_nccl, &jobs_nccl_run},
    .assess = assess_nccl,
    .opt_out_of = nccl_opt_out_of,
    .lists_nic = nccl_lists_nic,
    .choose_port = choose_nccl_port,
    .shared_settings = shared_nccl_settings,
    .keep_to_rails = keep_nccl_to_rails,
    .log_rules = rules::nccl_family,
    .topics = "nccl",
    .topic_codes = {Code::env_disables_gdr, Code::env_value_ignored, Code::job_without_gdr, Code::topology_far},
    .hides_version = nccl::hides_version,
    .ask_version = nccl::ask_versions,
    .proof = {.run = nccl::run_rank, .ranks = nccl::rank_count, .is_unsafe = nccl_would_join_a_job},
};

}  // namespace gdr::checks
