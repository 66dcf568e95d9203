// Will NCCL use GPUDirect RDMA?
#include "checks/libraries/nccl/nccl.hpp"

#include "checks/libraries/efa/libfabric.hpp"
#include "checks/libraries/libraries.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

std::string installed_nccl_version(const Facts& facts) {
  const std::string& answered = facts.trials.libraries.nccl_version;
  return answered.empty() ? library_version(facts.node.library(soname::nccl)) : answered;
}

// The reason, if the copy that jobs use gave no sign of life, so that no version's rules can speak for it.
std::optional<std::string> why_nccl_is_in_doubt(const Facts& facts) {
  if (auto trouble = why_library_did_not_load(facts, soname::nccl, "ncclGetVersion")) return trouble;
  const std::string& named = facts.policy.nccl_library;
  if (named.empty() || !facts.node.source->shows_a_process) return std::nullopt;
  if (!facts.node.library(soname::nccl).known()) return say("there is no file {}", named);
  if (facts.live() && installed_nccl_version(facts).empty()) return say("{} could not be loaded as NCCL", named);
  return std::nullopt;
}

GdrUse nccl_without_run(const Facts& facts, const GdrUse& predicted) {
  const auto doubt = why_nccl_is_in_doubt(facts);
  return doubt ? in_doubt(predicted, *doubt) : predicted;
}

void check_nccl(const Facts& facts, CheckResult& out) { report_consumer(facts, Feature::nccl, out); }

}  // namespace

Consumer assess_nccl(const Facts& facts) {
  const NcclSettings settings = nccl_settings(facts);
  const auto settled = nccl_by_settings_alone(facts, settings);
  const auto predict = [&](const Gpu* gpu) { return settled ? *settled : predict_nccl(facts, settings, *gpu); };
  const std::vector<GdrUse> predictions = collect(facts.plan.gpus, predict);

  const bool was_run = facts.live() && has(facts.policy.proved, Feature::nccl) && !predictions.empty();
  Consumer consumer = was_run ? measure_nccl(facts, settings, predictions)
                              : consumer_from(nccl_without_run(facts, settled.value_or(combine(predictions, "GPU"))));
  consumer.version = installed_nccl_version(facts);
  append(consumer.findings, nccl_ignored_settings(facts.node, settings));
  return consumer;
}

extern const Check jobs_nccl{
    .id = "jobs.nccl",
    .area = "nccl",
    .title = "NCCL will use GDR",
    .needs = {"nic.support"},
    .codes = {Code::env_disables_gdr, Code::env_value_ignored, Code::roce_gid_missing, Code::nccl_misses_peermem,
              Code::nccl_plugin_missing, Code::job_without_gdr, Code::not_observed},
    .run = check_nccl,
    .feature = Feature::nccl,
};

}  // namespace gdr::checks

namespace gdr {

NcclSettings nccl_settings(const Facts& facts) { return {facts.node, checks::installed_nccl_version(facts)}; }

// Jobs often bring their own NCCL, so an old version counts only where the site names it as theirs.
bool nccl_may_pick(const Facts& facts, Route route) {
  if (route == Route::peermem) return true;
  const bool is_named = !facts.policy.nccl_library.empty();
  const NcclSettings settings = is_named ? nccl_settings(facts) : NcclSettings(facts.node, "");
  if (!settings.complete()) return false;
  if (route == Route::data_direct) return settings.uses_data_direct();
  const bool off_in_plugin = checks::uses_efa(facts) && checks::efa_plugin_dmabuf_off(settings);
  return settings.at_least({2, 13}) && !settings.if_zero("NCCL_DMABUF_ENABLE") && !off_in_plugin;
}

}  // namespace gdr
