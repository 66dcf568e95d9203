#include "checks/path/suspicions.hpp"
#include "checks/routes/route.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

Finding gpu_bytes_differ(const Facts& facts, const ClosedRoute& closed) {
  Finding finding = closed.finding;
  finding.message = "Every call succeeded, and the bytes differ. Jobs on this node would compute on wrong data.";
  for (const PairState* pair : closed.pairs) {
    for (const std::string& bridge : redirecting_bridges(facts.node, *pair)) {
      add_once(finding.evidence, Evidence{"ACS on " + bridge, "redirects"});
    }
    if (iommu_translates(facts.node, *pair->nic)) add_once(finding.evidence, Evidence{"IOMMU", "translates"});
  }
  return finding;
}

Finding host_bytes_differ(const Nic& nic, const Attempt& host) {
  return {
      .code = Code::data_corrupt,
      .status = Status::fail,
      .subjects = {nic.name},
      .message = "Every call succeeded, and even host memory arrives with wrong bytes. Suspect the NIC or its slot.",
      .evidence = {{"transfer of host memory", host.text()}}};
}

void report_wrong_vmm_bytes(const Facts& facts, const Pair& pair, CheckResult& out) {
  for (const Route route : all_routes) {
    const Attempt& attempt = facts.trial(pair).vmm[route];
    if (attempt.wrong_bytes == 0) continue;
    out.add({.code = Code::data_corrupt,
             .status = Status::fail,
             .subjects = {pair.gpu->pci, pair.nic->name},
             .message = "Every call succeeded, and the bytes differ in GPU memory from cuMemCreate, which NCCL and "
                        "PyTorch use. Jobs on this node would compute on wrong data.",
             .evidence = {{say("transfer by {}", route_label(route)), attempt.text()}}});
  }
}

void check_proof_data(const Facts& facts, CheckResult& out) {
  // GPU memory is moved only after host memory was.
  const auto compared = [](const auto& entry) { return entry.second.host.outcome == Outcome::works; };
  if (std::ranges::none_of(facts.trials.pairs, compared)) out.skipped = unproven(facts, "no bytes were moved");
  if (const auto closed = closed_by(facts, Code::data_corrupt, Blame::both)) out.add(gpu_bytes_differ(facts, *closed));
  for (const PairState& pair : facts.pairs) {
    if (pair.selected) report_wrong_vmm_bytes(facts, pair, out);
  }
  for (const Nic* nic : facts.plan.openable) {
    for (const PairTrial* trial : facts.trials.of_nic(nic->name)) {
      const bool corrupt = control_fault(facts, trial->host) == Code::data_corrupt;
      if (corrupt && !serves_only_as_control(facts, *nic)) out.add(host_bytes_differ(*nic, trial->host));
    }
  }
}

}  // namespace

extern const Check proof_data{
    .id = "proof.data",
    .area = "transfer",
    .title = "The bytes that arrive are those sent",
    .needs = {"nic.library"},
    .codes = {Code::data_corrupt},
    .run = check_proof_data,
    .tries_host_memory = true,
};

}  // namespace gdr::checks
