#include "checks/advice.hpp"
#include "checks/path/order.hpp"

namespace gdr::checks {
namespace {

void check_path_links(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  for (const Pair& pair : facts.plan.default_pairs()) {
    for (const std::string& address : degraded_links(node, pair)) {
      const PciFunction& lower = node.function(address);
      const PciFunction& upper = *link_partner(node.pci, lower);
      const std::string rates =
          say("{}, where both ends allow {}", lower.link.text(), link_ceiling(lower, upper).text());
      Finding finding{.code = Code::link_degraded,
                      .status = Status::warn,
                      .subjects = {address},
                      .message = say("A PCIe link between a GPU and its NIC runs at {}.", rates),
                      .evidence = {{say("link from {} to {}", upper.address, address), rates}},
                      .fix = {usual_fix(Code::link_degraded), true}};
      if (address == pair.nic->pci) finding.subjects.push_back(pair.nic->name);
      finding.fix.steps.push_back(say("sudo lspci -vv -s {} | grep -E 'LnkCap|LnkSta'", address));
      out.add(finding);
    }
  }
}

}  // namespace

const Check path_links{
    .id = "path.links",
    .area = "topology",
    .title = "The links on a path run at full rate",
    .needs = {"gpu.scope", "nic.access"},
    .codes = {Code::link_degraded},
    .run = check_path_links,
};

}  // namespace gdr::checks
