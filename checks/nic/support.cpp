// NICs whose driver has no route to GPU memory at all.
#include "checks/routes/route.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

void check_nic_support(const Facts& facts, CheckResult& out) {
  auto closed = closed_by(facts, Code::nic_unsupported, Blame::nics);
  if (!closed) return;
  closed->finding.message = "The NIC's driver cannot reach GPU memory: it supports neither dma-buf nor peer memory.";
  for (const PairState* pair : closed->pairs)
    add_once(closed->finding.evidence, driver_evidence(facts.node, *pair->nic));
  out.add(closed->finding);
  out.nothing_left = closed->pairs.size() == facts.plan.default_pairs().size();
}

}  // namespace

extern const Check nic_support{
    .id = "nic.support",
    .area = "nics",
    .title = "The NICs' driver can reach GPU memory",
    .needs = {"nic.library", "gpu.support"},
    .codes = {Code::nic_unsupported},
    .run = check_nic_support,
};

}  // namespace gdr::checks
