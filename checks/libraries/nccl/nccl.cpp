// Will NCCL use GPUDirect RDMA?
#include "checks/libraries/nccl/nccl.hpp"

#include "checks/libraries/libraries.hpp"
#include "checks/libraries/order.hpp"

namespace gdr::checks {
namespace {

std::string installed_nccl_version(const Facts& facts) {
  const std::string& answered = facts.trials.libraries.nccl_version;
  return answered.empty() ? library_version(facts.node.library(soname::nccl)) : answered;
}

void check_nccl(const Facts& facts, CheckResult& out) { report_consumer(facts, Feature::nccl, out); }

}  // namespace

Consumer assess_nccl(const Facts& facts) {
  const NcclSettings settings = nccl_settings(facts);
  const auto settled = nccl_by_settings_alone(facts, settings);
  const auto predict = [&](const Gpu* gpu) { return settled ? *settled : predict_nccl(facts, settings, *gpu); };
  const std::vector<Judgement> predictions = collect(facts.plan.gpus, predict);

  const bool was_run = facts.live() && has(facts.policy.proved, Feature::nccl) && !predictions.empty();
  Consumer consumer = was_run ? measure_nccl(facts, settings, predictions)
                              : consumer_from(settled.value_or(combine(predictions, "GPU")));
  consumer.version = installed_nccl_version(facts);
  append(consumer.findings, nccl_ignored_settings(facts.node, settings));
  return consumer;
}

const Check jobs_nccl{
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

bool nccl_may_pick(const Facts& facts, Route route) {
  const NcclSettings settings = nccl_settings(facts);
  if (route == Route::peermem) return true;
  const bool picks_dmabuf = settings.complete() && !settings.if_zero("NCCL_DMABUF_ENABLE");
  return route == Route::dmabuf ? picks_dmabuf : settings.complete() && settings.uses_data_direct();
}

}  // namespace gdr
