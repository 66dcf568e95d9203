#include "checks/advice.hpp"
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
