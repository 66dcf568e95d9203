#include "checks/advice.hpp"
#include "checks/nic/order.hpp"
#include "gdr/base/phrases.hpp"
#include "gdr/base/quoting.hpp"

namespace gdr::checks {
namespace {

void word(const Nic& nic, const Port& port, Finding& finding) {
  const bool ethernet = lower(port.link_layer) == "ethernet";
  if (port.state.is("INIT") || port.state.is("ARMED")) {
    finding.message = "The port has a link, and no subnet manager has configured it.";
    finding.fix.steps = {"# Start the fabric's subnet manager, on a switch or on one node:",
                         "sudo systemctl start opensm"};
  } else if (port.physical_state == "DISABLED" && ethernet && !nic.interfaces.empty()) {
    finding.message = "The port is down: its interface is off, or it has no cable.";
    finding.fix.steps = {say("sudo ip link set {} up", shell_word(nic.interfaces[0]))};
  } else {
    finding.message = "The port has no link.";
    finding.fix.steps = {"# Check the cable, the transceiver and the switch port, until this says ACTIVE:",
                         "rdma link"};
  }
}

void check_nic_ports(const Facts& facts, CheckResult& out) {
  const auto all_down = [](const Nic* nic) { return nic->best_port() && nic->best_port()->down(); };
  const bool none_active = std::ranges::all_of(facts.plan.openable, all_down);
  std::size_t down = 0;
  for (const Nic* nic : facts.plan.openable) {
    for (const Port& port : nic->ports) {
      if (!port.down()) continue;
      ++down;
      Finding finding{.code = Code::port_down,
                      .status = all_down(nic) ? loss_of(facts, *nic, none_active) : Status::info,
                      .subjects = {nic->name},
                      .evidence = {{port.state.source(), say("{}, {}", *port.state, lower(port.physical_state))}}};
      word(*nic, port, finding);
      if (finding.status == Status::warn) finding.message += " A GPU must use a farther NIC.";
      out.add(finding);
    }
  }
  out.summary = down == 0 ? "" : counted(down, "spare port") + " down";
}

}  // namespace

const Check nic_ports{
    .id = "nic.ports",
    .area = "nics",
    .title = "The ports that matter are active",
    .needs = {"nic.access"},
    .codes = {Code::port_down},
    .run = check_nic_ports,
};

}  // namespace gdr::checks
