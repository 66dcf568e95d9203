#include "closed_route.hpp"

namespace gdr::checks {

void nic_support(const Facts& facts, CheckResult& out) {
  auto closed = closed_by(facts, Code::nic_unsupported, Blame::nics);
  if (!closed) return;
  closed->finding.message =
      "The NIC's driver has neither route to GPU memory: it imports no dma-buf and asks no peer-memory module.";
  for (const PairState* pair : closed->pairs) {
    const std::string driver = facts.node.function(pair->nic->pci).driver.value_or("software, or none");
    add_once(closed->finding.evidence, Evidence{"driver of " + pair->nic->name, driver});
  }
  out.add(closed->finding);
  out.nothing_left = closed->pairs.size() == facts.plan.default_pairs().size();
}

}  // namespace gdr::checks
