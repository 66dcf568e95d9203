#include "advice.hpp"

namespace gdr::checks {
namespace {

void report(const Consumer& consumer, CheckResult& out) {
  out.summary = say("{}: {}", name_of(consumer.uses_gdr), consumer.reason);
  for (const Finding& finding : consumer.findings) out.add(finding);
}

}  // namespace

void jobs_nccl(const Facts& facts, CheckResult& out) { report(facts.nccl, out); }
void jobs_ucx(const Facts& facts, CheckResult& out) { report(facts.ucx, out); }
void jobs_ibgda(const Facts& facts, CheckResult& out) { report(facts.ibgda, out); }

void jobs_libfabric(const Facts& facts, CheckResult& out) {
  for (const Finding& finding : libfabric_findings(facts)) out.add(finding);
}

}  // namespace gdr::checks
