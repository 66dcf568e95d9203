#include <set>

#include "checks/advice.hpp"
#include "checks/nic/order.hpp"

namespace gdr::checks {
namespace {

std::string rdma_driver(const PciFunction& card) {
  constexpr int first_mlx5_id = 0x1011, first_mlx4_legacy_id = 0x6340, first_bluefield_id = 0xa2d2;
  if (card.vendor == vendor_amazon) return "efa";
  if (card.vendor == vendor_intel) return "hfi1";
  return card.device < first_mlx5_id || (card.device >= first_mlx4_legacy_id && card.device < first_bluefield_id)
             ? "mlx4_ib"
             : "mlx5_ib";
}

Finding without_device(const Node& node, const PciFunction& card, Status status) {
  const std::string name = rdma_driver(card);
  const Module& module = node.module(name);
  if (!module.unloaded() && !node.nics_listed.known()) return not_seen("The list of RDMA devices", node.nics_listed);
  Finding finding{
      .code = Code::nic_driver_not_loaded,
      .status = status,
      .subjects = {card.address},
      .message = say("An RDMA card is on the bus, and its RDMA driver {} is not loaded.", name),
      .evidence = {module_evidence(node, name), {node.nics_listed.source(), "no device for " + card.address}},
      .fix = {load_module(node, name)}};
  if (module.loaded() && node.platform.container) {
    finding.code = Code::uverbs_node_missing;
    finding.scope = Scope::process;
    finding.message = "The host has RDMA cards, and none of their devices is in this container's network namespace.";
    finding.fix = {};
  } else if (module.loaded()) {
    finding.message = say("{} is loaded, and has made no RDMA device for this card.", name);
    finding.fix.steps = {say("sudo dmesg | grep -F {}", card.address),
                         "# Look for a firmware error, another driver holding the card, or RoCE turned off."};
  } else if (module.file.absent()) {
    finding.fix.steps =
        install(node, Scope::node, {"linux-modules-extra-$(uname -r)", "kernel-modules-$(uname -r)", "kernel-default"});
    append(finding.fix.steps, load_module(node, name));
  }
  return finding;
}

void check_nic_driver(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  const auto is_hardware = [](const Nic& nic) { return !nic.pci.empty() || nic.family != NicFamily::no_route; };
  const bool named_in_scope = !facts.policy.nics.empty() && !facts.plan.nics.empty();
  const bool none_left = std::ranges::none_of(node.nics, is_hardware) && !named_in_scope;
  // The second function of a bonded card has no device of its own, so cards are told apart by slot.
  const auto slot = [](const std::string& address) { return address.substr(0, address.find('.')); };
  std::set<std::string> served;
  for (const Nic& nic : node.nics) served.insert(nic.pci.empty() && is_hardware(nic) ? "unknown" : slot(nic.pci));
  if (served.contains("unknown") || (!none_left && (node.platform.container || named_in_scope))) return;

  for (const std::string& address : node.rdma_cards) {
    if (served.contains(slot(address))) continue;
    const Status status = none_left ? Status::fail : would_be_nearest(facts, address) ? Status::warn : Status::info;
    out.add(without_device(node, node.function(address), status));
    out.nothing_left = none_left;
  }
}

}  // namespace

const Check nic_driver{
    .id = "nic.driver",
    .area = "nics",
    .title = "Each RDMA card has its driver",
    .needs = {"nic.present"},
    .codes = {Code::nic_driver_not_loaded, Code::uverbs_node_missing, Code::not_observed},
    .run = check_nic_driver,
};

}  // namespace gdr::checks
