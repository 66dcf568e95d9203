// Ports that are not active.
#include "base/phrases.hpp"
#include "base/quoting.hpp"
#include "checks/advice.hpp"
#include "checks/nic/weights.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

// A second manager with default settings may take over the fabric, so starting one is never a step to paste.
Strings subnet_manager_steps(bool other_ports_active) {
  if (other_ports_active) {
    return {"# Other InfiniBand ports here are active, so a subnet manager is running. Do not start another.",
            "# Ask the fabric's admin whether this port is cabled to the right switch and known to the manager.",
            "rdma link"};
  }
  return {
      "# Ask the fabric's admin whether its subnet manager runs. A second one can take over the fabric, so start "
      "one only if you are sure that there is none:",
      held_back("sudo systemctl start opensm")};
}

Strings interface_off_steps(const std::string& interface, Status status) {
  const std::string command = say("sudo ip link set {} up", shell_word(interface));
  if (status == Status::info) return {"# Nothing needs doing, unless the port should be in use:", held_back(command)};
  return {command, "# To keep it up after a reboot, enable it in the node's network configuration.",
          "# If the port stays down, reseat or replace the cable and its transceiver."};
}

Finding port_not_active(const Nic& nic, const Port& port, Status status, bool infiniband_active) {
  const std::string states =
      port.physical_state.empty() ? *port.state : say("{}, {}", *port.state, lower(port.physical_state));
  Finding finding{
      .code = Code::port_down, .status = status, .subjects = {nic.name}, .evidence = {{port.state.source(), states}}};
  if (port.state.is("INIT") || port.state.is("ARMED")) {
    finding.message = "The port has a link, and no subnet manager has configured it.";
    finding.fix.steps = subnet_manager_steps(infiniband_active);
  } else if (port.physical_state == "DISABLED" && port.ethernet() && nic.interfaces.size() == 1) {
    finding.message = "The port is down: its network interface is off, or it has no cable.";
    finding.fix.steps = interface_off_steps(nic.interfaces[0], status);
  } else {
    finding.message = "The port has no link.";
    finding.fix.steps = {
        "# Reseat or replace the cable and its transceiver, or ask the fabric's admin to enable the "
        "switch port. This shows ACTIVE once the link is back:",
        "rdma link"};
  }
  finding.headline = say("{} is down", nic.name);
  if (status >= Status::warn) finding.message += " Jobs are expected to use it, and will be slower or fail without it.";
  if (status == Status::info) finding.message += " Jobs are not expected to use it.";
  return finding;
}

// One headline for all of them, since it becomes the summary line.
std::string dead_rails_headline(const Plan& plan, const Nics& dead) {
  const std::size_t rails = plan.all_rails.size();
  const auto down = static_cast<std::size_t>(std::ranges::count_if(plan.all_rails, &Nic::down));
  if (rails == 1) return say("{} is down", dead.front()->name);
  if (down == rails) return say("all {} compute NICs are down", rails);
  if (dead.size() == 1) return say("{} is down, {} of {} rails left", dead.front()->name, rails - down, rails);
  return say("{} of {} rails are down: {}", down, rails, some_of(nic_names(dead)));
}

// For the last line, where they only warn.
std::string dead_rails_caveat(const Plan& plan, const Nics& dead) {
  if (dead.size() == 1) return say("{} is down", dead.front()->name);
  return say("{} of {} rails down ({} +{})", dead.size(), plan.all_rails.size(), dead.front()->name, dead.size() - 1);
}

void check_nic_ports(const Facts& facts, CheckResult& out) {
  const Plan& plan = facts.plan;
  const bool some_rail_is_left = plan.has_rail_among(plan.usable);
  const Nics dead = dead_rails(plan);
  const std::string headline = dead.empty() ? "" : dead_rails_headline(plan, dead);
  const std::string caveat = dead.empty() ? "" : dead_rails_caveat(plan, dead);
  const bool rails_fail = dead_rails_fail(facts);
  const bool infiniband_active = std::ranges::any_of(facts.node.nics, [](const Nic& nic) {
    return std::ranges::any_of(nic.ports, [](const Port& port) { return port.infiniband() && port.active(); });
  });
  const auto state_seen = [](const Nic* nic) { return nic->port().state.known(); };
  if (std::ranges::none_of(plan.openable, state_seen)) out.skipped = "the state of the ports was not seen";
  for (const Nic* nic : plan.openable) {
    auto weight = weight_of_loss(plan, *nic, some_rail_is_left);
    if (weight == Status::warn && rails_fail) weight = Status::fail;
    for (const Port& port : nic->ports) {
      if (!weight || !port.down()) continue;
      const bool spare = !nic->down() && !has(plan.named_ports, &port);
      Finding finding = port_not_active(*nic, port, spare ? Status::info : *weight, infiniband_active);
      if (is_among(dead, nic)) {
        finding.headline = headline;
        finding.headline_names_subjects = true;
        finding.caveat = caveat;
      }
      out.add(finding);
    }
  }
}

}  // namespace

extern const Check nic_ports{
    .id = "nic.ports",
    .area = "nics",
    .title = "The ports that jobs use are active",
    .needs = {"nic.access"},
    .codes = {Code::port_down},
    .run = check_nic_ports,
};

}  // namespace gdr::checks
