#include "checks/advice.hpp"
#include "checks/nic/order.hpp"
#include "gdr/base/quoting.hpp"

namespace gdr::checks {
namespace {

void check_nic_gids(const Facts& facts, CheckResult& out) {
  for (const Nic* nic : facts.plan.openable) {
    const Port* port = nic->best_port();
    if (!port || !port->lacks_gid()) continue;
    Finding finding{.code = Code::roce_gid_missing,
                    .status = loss_of(facts, *nic, facts.plan.usable.empty()),
                    .scope = library_scope(facts.node),
                    .subjects = {nic->name},
                    .message = "The RoCE port is active, and has no address: its GID table is empty.",
                    .evidence = {{port->gids.source(), "only zeros"}}};
    if (facts.node.platform.container) {
      finding.fix.steps = {
          "# Give the container an interface on this NIC (host networking, macvlan or SR-IOV) with an address."};
    } else if (!nic->interfaces.empty()) {
      finding.fix.steps = {"# Give the interface an IP address; a GID appears with it. To see what it has:",
                           "ip address show " + shell_word(nic->interfaces[0])};
    }
    out.add(finding);
  }
}

}  // namespace

const Check nic_gids{
    .id = "nic.gids",
    .area = "nics",
    .title = "RoCE ports have an address",
    .needs = {"nic.access"},
    .codes = {Code::roce_gid_missing},
    .run = check_nic_gids,
};

}  // namespace gdr::checks
