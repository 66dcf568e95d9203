#include "checks/closed_route.hpp"
#include "checks/proof/order.hpp"

namespace gdr::checks {
namespace {

void check_proof_data(const Facts& facts, CheckResult& out) {
  // GPU memory is moved only after host memory was.
  const auto compared = [](const auto& entry) { return entry.second.host.outcome == Outcome::works; };
  if (std::ranges::none_of(facts.trials.pairs, compared)) out.skipped = unproven(facts, "no bytes were moved");
  if (auto closed = closed_by(facts, Code::data_corrupt, Blame::both)) {
    closed->finding.message =
        "Every call succeeded, and the bytes differ. Jobs on this node would compute on wrong data.";
    for (const PairState* pair : closed->pairs) {
      for (const std::string& bridge : redirecting_bridges(facts.node, *pair))
        add_once(closed->finding.evidence, Evidence{"ACS on " + bridge, "redirects"});
      if (iommu_translates(facts.node, *pair->nic)) add_once(closed->finding.evidence, Evidence{"IOMMU", "translates"});
    }
    out.add(closed->finding);
  }
  for (const Nic* nic : facts.plan.openable) {
    for (const PairTrial* trial : facts.trials.of_nic(nic->name)) {
      if (control_fault(facts, trial->host) != Code::data_corrupt) continue;
      out.add({.code = Code::data_corrupt,
               .status = Status::fail,
               .subjects = {nic->name},
               .message =
                   "Every call succeeded, and even host memory arrives with wrong bytes. Suspect the NIC or its slot.",
               .evidence = {{"RDMA write on host memory", trial->host.text()}}});
    }
  }
}

}  // namespace

const Check proof_data{
    .id = "proof.data",
    .area = "transfer",
    .title = "The bytes that arrive are those sent",
    .needs = {"nic.library"},
    .codes = {Code::data_corrupt},
    .run = check_proof_data,
};

}  // namespace gdr::checks
