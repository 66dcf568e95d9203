#include "checks/closed_route.hpp"
#include "checks/proof/order.hpp"
#include "gdr/base/phrases.hpp"
#include "gdr/model/gpu_traits.hpp"

namespace gdr::checks {
namespace {

std::string what_is_left(const Facts& facts, const PairState& pair) {
  const Node& node = facts.node;
  Strings suspects;
  if (!redirecting_bridges(node, pair).empty()) suspects.emplace_back("ACS on this path");
  if (iommu_translates(node, *pair.nic)) suspects.emplace_back("the IOMMU");
  const Strings bridges = bridges_between(node.function(pair.gpu->pci), node.function(pair.nic->pci));
  const auto unread = [&](const std::string& bridge) { return node.function(bridge).acs_control.gap() == Gap::denied; };
  if (node.platform.virtual_machine) {
    suspects.emplace_back("ATS and ACS on the VM's host");
  } else if (std::ranges::any_of(bridges, unread) && !is_coherent(node, *pair.gpu)) {
    suspects.emplace_back("ACS, which only root on the host can read");
  }
  if (pair.distance >= Distance::phb && !is_coherent(node, *pair.gpu))
    suspects.emplace_back("a CPU that does not forward peer traffic");
  suspects.emplace_back("firmware settings (MMIO base, switch firmware)");
  return join(suspects, "; ");
}

void check_proof_transfer(const Facts& facts, CheckResult& out) {
  const auto proven = static_cast<std::size_t>(std::ranges::count_if(facts.pairs, &PairState::works));
  if (proven > 0) {
    out.summary = say("GPU memory both ways on {}, bytes compared", counted(proven, "pair"));
  } else {
    const bool efa =
        std::ranges::any_of(facts.plan.usable, [](const Nic* nic) { return nic->family == NicFamily::efa; });
    out.skipped = unproven(facts, efa ? "EFA has no loopback that this tool can use" : "no GPU memory could be moved");
  }
  if (auto closed = closed_by(facts, Code::transfer_failed, Blame::both)) {
    Finding& finding = closed->finding;
    finding.message = say(
        "GPU memory registers and host memory moves, but the GPU transfer fails{}. Likeliest first: {}.",
        closed->pairs[0]->is_default ? "" : " on a pair that jobs do not use", what_is_left(facts, *closed->pairs[0]));
    finding.fix.steps = usual_fix(finding.code);
    append(finding.fix.steps, dmabuf_way_round(*closed));
    out.add(finding);
  }
}

}  // namespace

const Check proof_transfer{
    .id = "proof.transfer",
    .area = "transfer",
    .title = "GPU memory moves both ways",
    .needs = {"nic.support"},
    .codes = {Code::transfer_failed, Code::not_observed},
    .run = check_proof_transfer,
};

}  // namespace gdr::checks
