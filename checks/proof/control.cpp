#include <cerrno>

#include "base/sizes.hpp"
#include "checks/advice.hpp"
#include "checks/logs/meanings.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {

extern const Check proof_control;

namespace {

// A NIC of the same model and role that passed the step at which this attempt failed.
const Nic* twin_that_passed(const Facts& facts, const Nic& nic, const Attempt& failed) {
  const auto came_further = [&](const PairTrial* trial) {
    return trial->host.outcome == Outcome::works || (trial->host.registered && !failed.registered);
  };
  for (const Nic* twin : facts.plan.twins_of(nic)) {
    if (std::ranges::any_of(facts.trials.of_nic(twin->name), came_further)) return twin;
  }
  return nullptr;
}

std::string failed_step(const Attempt& host) { return host.result.failed() ? host.result.call : "the transfer"; }

// The twin shows that the test, the kernel and this process are sound.
void word_broken_rail(const Nic& twin, const Attempt& host, Finding& finding) {
  finding.code = Code::host_loopback_failed;
  finding.status = Status::fail;
  finding.message =
      say("This NIC cannot move host memory to itself ({} fails), while another of its model can. The fault is in this "
          "NIC or its settings, not in the GPU.",
          failed_step(host));
  finding.evidence.push_back({"the same test on " + twin.name, "passes"});
  finding.fix.steps = {
      "# Compare its firmware, address, MTU and partition key with those of the others:", "ibv_devinfo",
      "# If they agree, turn the node's power off and on. Replace the card if the fault stays."};
  finding.secondary = false;
}

void word_pinning(const Attempt& host, Finding& finding) {
  finding.message =
      say("The kernel will not pin host memory ({} fails), and the memlock limit is not why. That is no "
          "fault of the GPU, and leaves GPUDirect RDMA unproven.",
          failed_step(host));
}

// Whether an EFA may send to itself depends on its security group, so this alone is no fault.
void word_efa_note(Finding& finding) {
  finding.status = Status::info;
  finding.message =
      "No EFA could move host memory to itself, so GPU memory was registered and not moved. The security "
      "group may be dropping that traffic.";
  finding.fix.steps = {"# Let the instance's security group admit all traffic from and to itself, as jobs need too."};
}

// An earlier release's capture may have a front-end NIC in a default pair. Under --all-pairs, the site has asked about
// it.
void weigh_front_end_nic(const Facts& facts, const Nic& nic, const Attempt& host, Finding& finding) {
  const auto pairs = filter(facts.plan.pairs, [&](const Pair& pair) { return pair.nic == &nic && pair.selected; });
  if (std::ranges::any_of(pairs, &Pair::is_default)) return;
  finding.status = pairs.empty() ? Status::info : Status::warn;
  finding.message =
      say("A NIC that jobs are not expected to use cannot move host memory to itself ({} fails).", failed_step(host));
}

Finding control_failed(const Facts& facts, const Nic& nic, const Attempt& host, Code fault) {
  Finding finding{
      .code = fault,
      .status = Status::unknown,
      .subjects = {nic.name},
      .message = say("The NIC cannot move even host memory to itself ({} fails). That is no fault of the GPU, "
                     "and leaves GPUDirect RDMA unproven.",
                     failed_step(host)),
      .evidence = {{failed_step(host) + " on host memory", host.text()}},
      .secondary = true};
  if (fault == Code::host_pin_failed) word_pinning(host, finding);
  // A transfer that never completes may only be due to a loaded machine.
  const bool conclusive = facts.plan.is_usable(nic) && !host.stalled;
  const Nic* twin = conclusive ? twin_that_passed(facts, nic, host) : nullptr;
  if (!facts.plan.is_rail(nic)) {
    weigh_front_end_nic(facts, nic, host, finding);
  } else if (twin) {
    word_broken_rail(*twin, host, finding);
  } else if (!why_no_transfer(facts, nic).empty()) {
    word_efa_note(finding);
  }
  return finding;
}

void check_proof_control(const Facts& facts, CheckResult& out) {
  bool any_passed = false;
  for (const Nic* nic : facts.plan.openable) {
    if (serves_only_as_control(facts, *nic)) continue;
    any_passed = any_passed || facts.trials.control_passed(nic->name);
    for (const PairTrial* trial : facts.trials.of_nic(nic->name)) {
      const auto fault = control_fault(facts, trial->host);
      if (fault && has(proof_control.codes, *fault)) out.add(control_failed(facts, *nic, trial->host, *fault));
    }
  }
  if (!any_passed) out.skipped = unproven(facts, "no host memory was moved");
}

// Queues are pinned as buffers are, so the limit shows in these calls too.
std::optional<Code> pinning_fault(const Node& node, const CallResult& result) {
  const bool registers = result.call == "ibv_reg_mr";
  if (!registers && !is_one_of(result.call, {"ibv_create_cq", "ibv_create_qp"})) return std::nullopt;
  const bool limited = node.memlock_limit().value_or(GiB) < GiB;
  if (limited && (result.code == ENOMEM || result.code == EPERM)) return Code::memlock_low;
  const bool refused = result.code == ENOMEM || (registers && (result.code == EPERM || result.code == EFAULT));
  return refused ? std::optional(Code::host_pin_failed) : std::nullopt;
}

std::optional<Code> opening_fault(const CallResult& result) {
  if (result.call != "ibv_open_device") return std::nullopt;
  // In a log, ENOENT may also hide a refusal. Here the node was seen to admit this user before the call.
  if (result.code == ENOENT || result.code == ENXIO) return Code::uverbs_node_missing;
  const auto cause = likeliest_cause(Operation::open_device, result.code);
  return cause == Code::uverbs_node_denied ? cause : std::nullopt;
}

}  // namespace

extern const Check proof_control{
    .id = "proof.control",
    .area = "transfer",
    .title = "Host memory moves through each NIC",
    .needs = {"nic.library"},
    .codes = {Code::host_loopback_failed, Code::host_pin_failed},
    .run = check_proof_control,
    .tries_host_memory = true,
};

}  // namespace gdr::checks

namespace gdr {

std::optional<Code> control_fault(const Facts& facts, const Attempt& host) {
  if (!host.failed()) return std::nullopt;
  if (host.wrong_bytes > 0) return Code::data_corrupt;
  if (const auto fault = checks::opening_fault(host.result)) return fault;
  return checks::pinning_fault(facts.node, host.result).value_or(Code::host_loopback_failed);
}

std::string why_no_transfer(const Facts& facts, const Nic& nic) {
  if (nic.family != NicFamily::efa || !nic.link_usable()) return "";
  const auto efa_that_moved = [&](const Nic& other) {
    return other.family == NicFamily::efa && facts.trials.control_passed(other.name);
  };
  const auto trials =
      filter(facts.trials.of_nic(nic.name), [](const PairTrial* trial) { return trial->host.registered; });
  if (trials.empty() || std::ranges::any_of(facts.node.nics, efa_that_moved)) return "";
  const PairTrial& trial = *trials.front();
  if (trial.host.failed()) return "no EFA could move even host memory to itself";
  if (!trial.no_transport) return "no transfer was tried on EFA";
  const CallResult& lack = *trial.no_transport;
  return say("no transfer could be made on EFA ({})",
             lack.name.empty() ? "the libraries lack " + lack.call : lack.name);
}

}  // namespace gdr
