// The nodes in /dev/infiniband, through which a program reaches a NIC.
#include <cerrno>

#include "base/quoting.hpp"
#include "checks/advice.hpp"
#include "checks/nic/weights.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

enum class Closure { missing, refused_by_cgroup, root_only, closed_to_user };

Closure closure_of(const Nic& nic, int refusal) {
  if (refusal == EPERM) return Closure::refused_by_cgroup;
  if (refusal != EACCES) return Closure::missing;
  return nic.node.root_only() ? Closure::root_only : Closure::closed_to_user;
}

// Only the kernel makes these nodes, when the device appears: udevadm trigger does not bring one back.
Strings make_node_steps(const Nics& nics) {
  Strings steps{"sudo mkdir -p /dev/infiniband"};
  for (const Nic* nic : nics) {
    if (nic->node.path.empty()) continue;
    const std::string numbers = say("/sys/class/infiniband_verbs/{}/dev", base_name(nic->node.path));
    steps.push_back(say("sudo mknod -m 666 {} c $(tr : ' ' < {})", shell_word(nic->node.path), shell_word(numbers)));
  }
  steps.emplace_back("# If this is a container, give it the NIC instead: docker run --device /dev/infiniband.");
  return steps;
}

// Only these NICs are opened, since the site may have closed others on purpose. The nodes' numbers can change at boot,
// so the rule goes by PCI address.
Strings open_node_steps(const Nics& nics) {
  const Strings paths = collect(nics, [](const Nic* nic) { return shell_word(nic->node.path); });
  const Strings addresses = collect(nics, [](const Nic* nic) { return nic->pci; });
  const std::string which = has(addresses, "") ? "" : say("KERNELS==\"{}\", ", join(addresses, "|"));
  return {"sudo chmod 0666 " + join(paths, " "), "sudo mkdir -p /etc/udev/rules.d",
          say("echo 'KERNEL==\"uverbs*\", {}MODE=\"0666\"' | sudo tee -a /etc/udev/rules.d/99-gdr-doctor-uverbs.rules",
              which)};
}

Finding node_missing(const Node& node, const Nics& nics) {
  Finding finding{.code = Code::uverbs_node_missing, .scope = library_scope(node)};
  if (node.platform.container) {
    finding.message = "This container sees the host's NICs, and was not given their devices in /dev/infiniband.";
  } else {
    finding.message = "The NIC is there, and its device in /dev/infiniband is missing.";
    finding.fix.steps = make_node_steps(nics);
  }
  return finding;
}

Finding node_denied(const Node& node, const Nics& nics, Closure closure) {
  Finding finding{.code = Code::uverbs_node_denied, .scope = Scope::process};
  if (closure == Closure::refused_by_cgroup) {
    finding.message = "A device cgroup or a network namespace keeps this process from opening the NIC.";
    finding.fix.steps = {
        "# Mounting /dev/infiniband is not enough. Grant the device: docker run --device /dev/infiniband,",
        "# an RDMA resource in the pod's limits, or the NIC as a generic resource in Slurm."};
  } else if (closure == Closure::root_only) {
    finding.scope = library_scope(node);
    finding.message = "Only root may open the NIC's device in /dev/infiniband.";
    finding.fix.steps = open_node_steps(nics);
  } else {
    finding.message = "This user may not open the NIC's device in /dev/infiniband.";
    finding.fix.steps = {say("# Add the user to group {}, which owns the device, and log in again.",
                             nics[0]->node.status.value_or({}).group),
                         "# Or, if the site does not mean to keep users out, open it to all:"};
    append(finding.fix.steps, all_held_back(open_node_steps(nics)));
  }
  return finding;
}

// NICs that are closed in the same way and weigh the same share one finding, whose fix covers them all.
class ClosedNics {
 public:
  void add(const Nic& nic, int refusal, Status status, const Evidence& evidence) {
    constexpr std::size_t most_evidence = 32;
    Group& group = groups_[{status, closure_of(nic, refusal)}];
    group.nics.push_back(&nic);
    if (group.evidence.size() < most_evidence) add_once(group.evidence, evidence);
  }

  void report(const Node& node, CheckResult& out) const {
    for (const auto& [key, group] : groups_) {
      const auto [status, closure] = key;
      Finding finding =
          closure == Closure::missing ? node_missing(node, group.nics) : node_denied(node, group.nics, closure);
      finding.status = status;
      finding.secondary = status == Status::unknown;
      finding.subjects = nic_names(group.nics);
      finding.evidence = group.evidence;
      if (status == Status::info) finding.fix = {{"# Nothing needs doing, unless jobs should use this NIC."}};
      out.add(finding);
    }
  }

 private:
  struct Group {
    Nics nics;
    std::vector<Evidence> evidence;
  };
  std::map<std::pair<Status, Closure>, Group, std::greater<>> groups_;
};

// NICs whose device node looked open, and for which ibv_open_device failed all the same.
void add_refused_calls(const Facts& facts, ClosedNics& closed) {
  const auto refused = [&](const PairTrial* trial) {
    const auto fault = control_fault(facts, trial->host);
    return fault == Code::uverbs_node_denied || fault == Code::uverbs_node_missing;
  };
  const bool none_opened =
      std::ranges::all_of(facts.trials.pairs, [&](const auto& entry) { return refused(&entry.second); });
  for (const Nic* nic : facts.plan.openable) {
    const auto trials = facts.trials.of_nic(nic->name);
    const auto trial = std::ranges::find_if(trials, refused);
    if (trial == trials.end()) continue;
    const CallResult& result = (*trial)->host.result;
    const Status beside_others = facts.plan.is_rail(*nic) ? Status::unknown : Status::info;
    closed.add(*nic, result.code, none_opened ? Status::fail : beside_others, call_evidence(result));
  }
}

void check_nic_access(const Facts& facts, CheckResult& out) {
  const Plan& plan = facts.plan;
  const Nics open = filter(plan.candidates, [](const Nic* nic) { return !nic->node.closed(); });
  // What a container was not given is no fault while it has a rail. Nor does it matter beside a node that it was given
  // and cannot open.
  const bool withheld_matter =
      std::ranges::all_of(plan.all_rails, [&](const Nic* nic) { return plan.is_withheld(*nic); });
  const bool some_refused = std::ranges::any_of(plan.candidates, [](const Nic* nic) { return nic->node.refusal != 0; });
  out.nothing_left = !plan.has_rail_among(open);
  ClosedNics closed;
  add_refused_calls(facts, closed);
  std::size_t withheld = 0;
  for (const Nic* nic : plan.candidates) {
    if (!nic->node.closed()) continue;
    const auto weight = weight_of_loss(plan, *nic, !out.nothing_left);
    if (plan.is_withheld(*nic)) {
      ++withheld;
      const bool beside_the_point = open.empty() && some_refused && nic->node.refusal == 0;
      if (!withheld_matter || beside_the_point || weight < Status::warn) continue;
    }
    if (weight) closed.add(*nic, nic->node.refusal, *weight, {nic->node.path, nic->node.describe()});
  }
  closed.report(facts.node, out);
  const auto has_node = [](const Nic* nic) { return !nic->node.path.empty(); };
  if (!facts.node.source->shows_a_process && std::ranges::none_of(plan.candidates, has_node))
    out.skipped = "no NIC's device node was seen";
  if (withheld > 0 && !open.empty()) out.summary = say("{} given to this process", open.size());
}

}  // namespace

extern const Check nic_access{
    .id = "nic.access",
    .area = "nics",
    .title = "The user can open the NICs",
    .needs = {"nic.uverbs"},
    .codes = {Code::uverbs_node_missing, Code::uverbs_node_denied},
    .run = check_nic_access,
};

}  // namespace gdr::checks
