#include "checks/closed_route.hpp"
#include "checks/path/order.hpp"
#include "gdr/base/phrases.hpp"
#include "gdr/model/gpu_traits.hpp"

namespace gdr::checks {
namespace {

Fix fix_for(const Platform& platform, const Strings& bridges) {
  if (platform.virtual_machine) {
    return {{"# A virtual machine needs ACS on. Ask the host's admin to enable ATS in the NIC",
             "# and direct translated peer-to-peer on the switch ports above both devices."}};
  }
  if (platform.data_direct) {
    return {{"# A Data Direct host needs ACS set port by port, not cleared. rdma-core computes the settings:",
             "sudo rdma_topo check"}};
  }
  const std::string command =
      bridges.size() == 1
          ? say("sudo setpci -s {} ECAP_ACS+6.w=0000", bridges[0])
          : say("for bridge in {}; do sudo setpci -s $bridge ECAP_ACS+6.w=0000; done", join(bridges, " "));
  return {
      {command, "# That weakens device isolation and is lost at reboot; to keep it, turn ACS off in the firmware."}};
}

void add_bridges(const Node& node, const Strings& bridges, Finding& finding) {
  for (const std::string& bridge : bridges) {
    const auto& control = node.function(bridge).acs_control;
    finding.subjects.push_back(bridge);
    finding.evidence.push_back({"ACS control of " + bridge, say("{:#06x}", *control)});
  }
  finding.fix = fix_for(node.platform, bridges);
}

void check_path_acs(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  Strings blamed, suspected, unreadable;
  if (auto closed = closed_by(facts, Code::acs_redirect, Blame::both)) {
    for (const PairState* pair : closed->pairs) {
      for (const std::string& bridge : redirecting_bridges(node, *pair)) add_once(blamed, bridge);
    }
    closed->finding.confidence = Confidence::suspected;
    closed->finding.message =
        say("GPU memory registers and host memory moves, but the GPU transfer fails. Likely cause: ACS on {} between "
            "the GPU and its NIC sends the traffic to the CPU.",
            counted(blamed.size(), "bridge"));
    add_bridges(node, blamed, closed->finding);
    out.add(closed->finding);
  }
  for (const Pair& pair : facts.plan.default_pairs()) {
    if (!pair.distance || is_coherent(node, *pair.gpu)) continue;
    for (const std::string& bridge : bridges_between(node.function(pair.gpu->pci), node.function(pair.nic->pci))) {
      const PciFunction& function = node.function(bridge);
      if (function.redirects() && !has(blamed, bridge)) add_once(suspected, bridge);
      if (!function.acs_control.known() && !function.acs_control.absent()) add_once(unreadable, bridge);
    }
  }
  if (!suspected.empty()) {
    const bool needed = node.platform.virtual_machine || node.platform.data_direct;
    Finding finding{.code = Code::acs_redirect,
                    .status = needed ? Status::info : Status::warn,
                    .confidence = Confidence::suspected,
                    .message = say("ACS on {} between a GPU and its NIC sends peer traffic to the CPU{}.",
                                   counted(suspected.size(), "bridge"),
                                   needed ? ", as this platform requires" : ", which slows it and can stop it")};
    add_bridges(node, suspected, finding);
    out.add(finding);
  }
  if (!unreadable.empty()) {
    out.add({.code = Code::acs_unreadable,
             .status = Status::unknown,
             .scope = Scope::process,
             .subjects = unreadable,
             .message = "ACS is unknown: only root on the host can read it. The verdict stands.",
             .evidence = {{node.function(unreadable[0]).acs_control.source(), "cut short or unreadable"}},
             .secondary = true});
  }
}

}  // namespace

const Check path_acs{
    .id = "path.acs",
    .area = "topology",
    .title = "No bridge on a path redirects",
    .needs = {"gpu.scope", "nic.access"},
    .codes = {Code::acs_redirect, Code::acs_unreadable},
    .run = check_path_acs,
};

}  // namespace gdr::checks
