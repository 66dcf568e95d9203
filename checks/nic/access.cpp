#include <cerrno>

#include "checks/advice.hpp"
#include "checks/nic/order.hpp"

namespace gdr::checks {
namespace {

Finding missing(const Node& node, const Nic& nic) {
  Finding finding{.code = Code::uverbs_node_missing, .scope = library_scope(node), .subjects = {nic.name}};
  if (node.platform.container) {
    finding.message = "sysfs shows the host's NICs, and this container was not given their nodes in /dev/infiniband.";
  } else {
    finding.message = "sysfs shows the NIC, and its node in /dev/infiniband is missing.";
    finding.fix.steps = {"sudo udevadm trigger --action=add --subsystem-match=infiniband_verbs",
                         "# If this is a container, give it the NIC: docker run --device /dev/infiniband."};
  }
  return finding;
}

Finding denied(const Node& node, const Nic& nic, int error) {
  Finding finding{.code = Code::uverbs_node_denied, .scope = Scope::process, .subjects = {nic.name}};
  if (error == EPERM) {
    finding.message = "A device cgroup or a network namespace keeps this process from opening the verbs node.";
    finding.fix.steps = {
        "# Mounting /dev/infiniband is not enough. Grant the device: docker run --device /dev/infiniband,",
        "# an RDMA resource in the pod's limits, or the NIC as a generic resource in Slurm."};
  } else if (nic.node.root_only()) {
    finding.scope = library_scope(node);
    finding.message = "Only root may open the verbs node.";
  } else {
    finding.message = "This user may not open the verbs node.";
    finding.fix.alternative = {
        say("# Add the user to group {}, which owns the node.", nic.node.status.value_or({}).group)};
  }
  return finding;
}

// The node looked fine, and the call said otherwise.
void add_refused_calls(const Facts& facts, CheckResult& out) {
  const auto opened = [](const auto& trial) { return trial.second.host.result.call != "ibv_open_device"; };
  const bool none_opened = std::ranges::none_of(facts.trials.pairs, opened);
  for (const Nic* nic : facts.plan.openable) {
    for (const PairTrial* trial : facts.trials.of_nic(nic->name)) {
      const auto fault = control_fault(facts, trial->host);
      if (fault != Code::uverbs_node_denied && fault != Code::uverbs_node_missing) continue;
      Finding finding = fault == Code::uverbs_node_denied ? denied(facts.node, *nic, trial->host.result.code)
                                                          : missing(facts.node, *nic);
      finding.status = none_opened ? Status::fail : Status::unknown;
      finding.secondary = !none_opened;
      finding.evidence = {call_evidence(trial->host.result)};
      out.add(finding);
    }
  }
}

void check_nic_access(const Facts& facts, CheckResult& out) {
  const Plan& plan = facts.plan;
  const auto closed = filter(plan.candidates, [](const Nic* nic) { return nic->node.closed(); });
  out.nothing_left = closed.size() == plan.candidates.size();
  add_refused_calls(facts, out);
  if (!closed.empty() && !out.nothing_left && plan.devices_withheld) {
    out.summary = say("{} given to this process", plan.candidates.size() - closed.size());
    return;
  }
  const bool some_denied = std::ranges::any_of(closed, [](const Nic* nic) { return nic->node.refusal != 0; });
  for (const Nic* nic : closed) {
    const bool absent = nic->node.refusal == 0;
    if (absent && some_denied && plan.devices_withheld) continue;
    Finding finding = absent ? missing(facts.node, *nic) : denied(facts.node, *nic, nic->node.refusal);
    finding.status = loss_of(facts, *nic, out.nothing_left);
    finding.evidence = {{nic->node.path, nic->node.describe()}};
    out.add(finding);
  }
}

}  // namespace

const Check nic_access{
    .id = "nic.access",
    .area = "nics",
    .title = "The user can open the verbs nodes",
    .needs = {"nic.uverbs"},
    .codes = {Code::uverbs_node_missing, Code::uverbs_node_denied},
    .run = check_nic_access,
};

}  // namespace gdr::checks
