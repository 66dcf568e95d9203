// Access Control Services: which bridges send peer traffic to the CPU, what that weighs here, and the fix.
#include "base/phrases.hpp"
#include "checks/gpu/gpu_traits.hpp"
#include "checks/path/suspicions.hpp"
#include "checks/routes/route.hpp"
#include "gdr/check.hpp"

namespace gdr {
namespace {

// Over a coherent link the traffic goes to the CPU in any case.
Strings bridges_that_matter(const Node& node, const Pair& pair) {
  if (!pair.distance || is_coherent(node, *pair.gpu)) return {};
  return bridges_between(node.function(pair.gpu->pci), node.function(pair.nic->pci));
}

}  // namespace

Strings redirecting_bridges(const Node& node, const Pair& pair) {
  return filter(bridges_that_matter(node, pair),
                [&](const std::string& bridge) { return node.function(bridge).redirects(); });
}

Strings unread_bridges(const Node& node, const Pair& pair) {
  return filter(bridges_that_matter(node, pair), [&](const std::string& bridge) {
    const Observed<int>& control = node.function(bridge).acs_control;
    return !control.known() && !control.absent();
  });
}

Status acs_weight(const Node& node) {
  return node.platform.virtual_machine || node.platform.data_direct ? Status::info : Status::warn;
}

namespace checks {
namespace {

// Only the bits that redirect are cleared, as the kernel's pci=disable_acs_redir does it.
std::string clear_redirect_command(const Strings& bridges) {
  const std::string write = say("ECAP_ACS+6.w=0000:{:04x}", acs_redirect_bits);
  if (bridges.size() == 1) return say("sudo setpci -s {} {}", bridges[0], write);
  return say("for bridge in {}; do sudo setpci -s $bridge {}; done", join(bridges, " "), write);
}

// Why this node may depend on the redirection; empty if nothing shows that it does.
Strings risk_of_clearing(const Node& node) {
  const auto translated = [&](const Nic& nic) { return iommu_translates(node, nic); };
  const auto given_to_guest = [](const auto& entry) { return entry.second.driver.is("vfio-pci"); };
  if (std::ranges::any_of(node.pci, given_to_guest)) {
    return {"# Devices here are passed to virtual machines, which ACS keeps apart. Only if you accept losing that:"};
  }
  if (std::ranges::any_of(node.nics, translated)) {
    return {"# While the IOMMU translates, clearing ACS can send data to the wrong device.",
            "# First put the IOMMU in pass-through mode and reboot. Only then:"};
  }
  return {};
}

Fix acs_fix(const Node& node, const Strings& bridges, Status status) {
  if (node.platform.virtual_machine) {
    return {{"# A virtual machine needs ACS on. Ask the host's admin to enable ATS in the NIC",
             "# and direct translated peer-to-peer on the switch ports above both devices."}};
  }
  if (node.platform.data_direct) {
    return {{"# A Data Direct host needs ACS set port by port, not cleared. Set the values that rdma-core computes:",
             "sudo rdma_topo check"}};
  }
  Strings steps = risk_of_clearing(node);
  if (steps.empty() && status != Status::fail)
    steps = {"# No transfer has failed. Only if the site can do without that protection:"};
  const std::string command = clear_redirect_command(bridges);
  steps.push_back(steps.empty() ? command : held_back(command));
  steps.emplace_back(
      "# That weakens device isolation and is lost at reboot; to keep it, turn ACS off in the firmware.");
  return {steps};
}

Finding with_bridges(const Node& node, const Strings& bridges, Finding finding) {
  for (const std::string& bridge : bridges) {
    finding.subjects.push_back(bridge);
    finding.evidence.push_back({"ACS control of " + bridge, say("{:#06x}", *node.function(bridge).acs_control)});
  }
  finding.confidence = Confidence::suspected;
  finding.fix = acs_fix(node, bridges, finding.status);
  return finding;
}

// Returns the bridges that it blamed.
Strings report_acs_as_cause(const Facts& facts, CheckResult& out) {
  auto closed = closed_by(facts, Code::acs_redirect, Blame::both);
  if (!closed) return {};
  Strings bridges;
  for (const PairState* pair : closed->pairs) {
    for (const std::string& bridge : redirecting_bridges(facts.node, *pair)) add_once(bridges, bridge);
  }
  closed->finding.message =
      say("GPU memory registers and host memory moves, but the GPU transfer fails. Likely cause: Access Control "
          "Services (ACS) on {} between the GPU and its NIC send the traffic to the CPU.",
          counted(bridges.size(), "PCIe port"));
  out.add(with_bridges(facts.node, bridges, closed->finding));
  return bridges;
}

Finding acs_as_suspicion(const Node& node, const Strings& bridges) {
  const Status weight = acs_weight(node);
  const char* effect = weight == Status::info ? "as this platform requires" : "which slows it and can stop it";
  return with_bridges(
      node, bridges,
      {.code = Code::acs_redirect,
       .status = weight,
       .message = say("Access Control Services (ACS) on {} between a GPU and its NIC send their traffic through the "
                      "CPU, {}.",
                      counted(bridges.size(), "PCIe port"), effect)});
}

Finding acs_unknown(const Node& node, const Strings& bridges) {
  return {.code = Code::acs_unreadable,
          .status = Status::unknown,
          .scope = Scope::process,
          .subjects = bridges,
          .message =
              "The PCIe switches' ACS settings were not checked: only root on the host can read them. This "
              "does not affect the verdict.",
          .evidence = {{node.function(bridges[0]).acs_control.source(), "cut short or unreadable"}},
          .secondary = true};
}

void check_path_acs(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  out.skipped = why_no_path_is_known(facts);
  const Strings blamed = report_acs_as_cause(facts, out);
  Strings suspected;
  Strings unread;
  for (const Pair& pair : facts.plan.default_pairs()) {
    for (const std::string& bridge : redirecting_bridges(node, pair)) {
      if (!has(blamed, bridge)) add_once(suspected, bridge);
    }
    for (const std::string& bridge : unread_bridges(node, pair)) add_once(unread, bridge);
  }
  if (!suspected.empty()) out.add(acs_as_suspicion(node, suspected));
  if (!unread.empty()) out.add(acs_unknown(node, unread));
}

}  // namespace

extern const Check path_acs{
    .id = "path.acs",
    .area = "topology",
    .title = "No PCIe port sends GPU traffic through the CPU",
    .needs = {"gpu.scope", "nic.access"},
    .codes = {Code::acs_redirect, Code::acs_unreadable},
    .run = check_path_acs,
};

}  // namespace checks
}  // namespace gdr
