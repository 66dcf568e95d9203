#include "checks/advice.hpp"
#include "checks/assess.hpp"
#include "checks/libraries/order.hpp"

namespace gdr::checks {
namespace {

void report(const Consumer& consumer, CheckResult& out) {
  out.summary = say("{}: {}", name_of(consumer.uses_gdr), consumer.reason);
  for (const Finding& finding : consumer.findings) out.add(finding);
}

void check_jobs_nccl(const Facts& facts, CheckResult& out) { report(facts.nccl, out); }
void check_jobs_ucx(const Facts& facts, CheckResult& out) { report(facts.ucx, out); }
void check_jobs_ibgda(const Facts& facts, CheckResult& out) { report(facts.ibgda, out); }

void check_jobs_libfabric(const Facts& facts, CheckResult& out) {
  for (const Finding& finding : libfabric_findings(facts)) out.add(finding);
}

}  // namespace

const Check jobs_libfabric{
    .id = "jobs.libfabric",
    .area = "libfabric",
    .title = "libfabric may reach GPU memory",
    .needs = {"nic.support"},
    .codes = {Code::env_disables_gdr},
    .run = check_jobs_libfabric,
};

const Check jobs_nccl{
    .id = "jobs.nccl",
    .area = "nccl",
    .title = "NCCL will use GDR",
    .needs = {"nic.support"},
    .codes = {Code::env_disables_gdr, Code::env_value_ignored, Code::nccl_misses_peermem, Code::job_without_gdr,
              Code::not_observed},
    .run = check_jobs_nccl,
};

const Check jobs_ucx{
    .id = "jobs.ucx",
    .area = "ucx",
    .title = "UCX will use GDR",
    .needs = {"nic.support"},
    .codes = {Code::env_disables_gdr, Code::job_without_gdr, Code::not_observed},
    .run = check_jobs_ucx,
};

const Check jobs_ibgda{
    .id = "jobs.ibgda",
    .area = "ibgda",
    .title = "NVSHMEM can use GPU-initiated RDMA",
    .needs = {"nic.support"},
    .codes = {Code::ibgda_not_enabled, Code::env_disables_gdr, Code::job_without_gdr, Code::not_observed},
    .run = check_jobs_ibgda,
};

}  // namespace gdr::checks

namespace gdr {

std::string Consumer::summary() const { return say("{}: {}", name_of(uses_gdr), reason); }

void Consumer::close(Code blocker) {
  uses_gdr = UsesGdr::no;
  reason = say("no route to GPU memory ({})", name_of(blocker));
  causes = {blocker};
}

std::vector<Consumer> assess_libraries(const Facts& facts) {
  struct Row {
    Feature feature;
    std::string_view title;
    const Check& check;
    Consumer (*assess)(const Facts&);
  };
  const Row rows[] = {{Feature::nccl, "NCCL", checks::jobs_nccl, assess_nccl},
                      {Feature::ucx, "UCX", checks::jobs_ucx, assess_ucx},
                      {Feature::ibgda, "IBGDA", checks::jobs_ibgda, assess_ibgda}};
  return collect(rows, [&](const Row& row) {
    Consumer consumer = row.assess(facts);
    consumer.feature = row.feature;
    consumer.title = row.title;
    consumer.check = row.check.id;
    if (row.feature == Feature::nccl) consumer.version = facts.nccl_version();
    return consumer;
  });
}

bool nccl_may_pick(const Facts& facts, Route route) { return route != Route::dmabuf || nccl_may_pick_dmabuf(facts); }

}  // namespace gdr
