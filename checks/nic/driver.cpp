// The NICs' kernel modules: cards that have no RDMA device, and ib_uverbs, through which programs reach every device.
#include <set>

#include "checks/advice.hpp"
#include "checks/nic/nic.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

Strings install_module_steps(const Node& node, const std::string& name) {
  const bool debian = host_packager(node) == Packager::apt && !contains(node.platform.distribution, "Ubuntu");
  if (debian) return {say("# Install a kernel that has {}, or the card vendor's driver for this one.", name)};
  Strings steps =
      install(node, Scope::node, {"linux-modules-extra-$(uname -r)", "kernel-modules-$(uname -r)", "kernel-default"});
  append(steps, load_module(node, name));
  return steps;
}

// Mellanox's OFED replaces the RDMA core, and other vendors' drivers with empty modules.
void explain_shut_out_by_ofed(const std::string& name, Finding& finding) {
  finding.message = say("The card can do RDMA, but the installed OFED has no working {} for it.", name);
  finding.fix = {.steps = {"# Remove Mellanox's OFED, so that the kernel's own RDMA modules are used.",
                           "# That also removes peer memory, so do it only if no ConnectX card here depends on it."},
                 .reboot = true};
}

void explain_no_device(const PciFunction& card, const std::string& name, Finding& finding) {
  if (card.driver.is("vfio-pci")) {
    finding.message = "The card is set aside for a virtual machine, so it has no RDMA device here.";
    finding.fix.steps = {"# If no virtual machine needs it:",
                         held_back("sudo driverctl unset-override " + card.address)};
  } else {
    finding.message = say("{} is loaded, and has made no RDMA device for this card.", name);
    finding.fix.steps = {
        "# Turn RDMA on in the card's firmware settings. If it is on, turn the node's power off and on.",
        "# This shows which driver holds it:", "lspci -k -s " + card.address};
  }
}

Finding card_without_device(const Node& node, const PciFunction& card, Status status) {
  const RdmaCard kind = identify_rdma_card(card.vendor, card.device).value_or(RdmaCard{});
  const std::string name(kind.module);
  const Module& module = node.module(name);
  if (!module.unloaded() && !node.nics_listed.known()) return not_seen("The list of RDMA devices", node.nics_listed);
  Finding finding{
      .code = Code::nic_driver_not_loaded,
      .status = status,
      .subjects = {card.address},
      .evidence = {module_evidence(node, name), {node.nics_listed.source(), "no device for " + card.address}}};
  if (module.loaded() && node.platform.container) {
    finding.code = Code::uverbs_node_missing;
    finding.scope = Scope::process;
    finding.message = "The host has RDMA cards, and none of their devices is in this container's network namespace.";
  } else if (kind.optional_feature && node.stack.ofed == true) {
    explain_shut_out_by_ofed(name, finding);
  } else if (module.loaded()) {
    explain_no_device(card, name, finding);
  } else if (module.file.absent()) {
    finding.message = say("A card that can do RDMA is on the bus, and this kernel lacks its RDMA driver {}.", name);
    finding.fix.steps = install_module_steps(node, name);
  } else {
    finding.message = say("A card that can do RDMA is on the bus, and its RDMA driver {} is not loaded.", name);
    finding.fix = {.steps = load_module(node, name), .short_command = "modprobe " + name};
  }
  return finding;
}

// With its driver, the card would serve some GPU at least as well as the NIC which that GPU uses now.
bool would_be_rail(const Node& node, const std::vector<Pair>& default_pairs, const PciFunction& card) {
  return std::ranges::any_of(default_pairs, [&](const Pair& pair) {
    const PciFunction& used = node.function(pair.nic->pci);
    const auto apart = distance(node.function(pair.gpu->pci), card);
    if (!apart || is_nearer(pair.distance, apart)) return false;
    const bool same_model = card.vendor == used.vendor && card.device == used.device;
    const bool faster = card.max_link.bandwidth() > used.max_link.bandwidth() && used.max_link.bandwidth() > 0;
    const bool as_fast = card.max_link.bandwidth() == used.max_link.bandwidth();
    return same_model || faster || (as_fast && is_nearer(apart, pair.distance));
  });
}

bool is_dead_rail(const Plan& plan, const std::string& address) {
  return std::ranges::any_of(plan.missing_rails, [&](const MissingRail& gap) { return has(gap.undriven, address); });
}

// The second function of a bonded card has no device of its own, so cards are told apart by slot.
Strings without_rdma_device(const Node& node, const Strings& cards) {
  std::set<std::string> served;
  for (const Nic& nic : node.nics) served.insert(pci_slot(nic.pci));
  return filter(cards, [&](const std::string& address) { return !served.contains(pci_slot(address)); });
}

// Ethernet cards fail the check only where the node has no card that exists for RDMA.
void report_no_card_driven(const Node& node, CheckResult& out) {
  for (const std::string& address : node.rdma_cards.empty() ? node.optional_rdma_cards : node.rdma_cards) {
    out.add(card_without_device(node, node.function(address), Status::fail));
    out.nothing_left = true;
  }
}

void report_cards_beside_nics(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  const std::vector<Pair> pairs = facts.plan.default_pairs();
  for (const std::string& address : without_rdma_device(node, node.rdma_cards)) {
    const PciFunction& card = node.function(address);
    const Status beside_enough_rails = would_be_rail(node, pairs, card) ? Status::warn : Status::info;
    out.add(card_without_device(node, card, is_dead_rail(facts.plan, address) ? Status::fail : beside_enough_rails));
  }
  for (const std::string& address : without_rdma_device(node, node.optional_rdma_cards)) {
    const PciFunction& card = node.function(address);
    if (is_dead_rail(facts.plan, address)) {
      out.add(card_without_device(node, card, Status::fail));
    } else if (would_be_rail(node, pairs, card)) {
      out.add(card_without_device(node, card, Status::warn));
    }
  }
}

void check_nic_driver(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  const auto is_software = [](const Nic& nic) { return nic.pci.empty() && nic.family == NicFamily::no_route; };
  const auto card_unknown = [&](const Nic& nic) { return nic.pci.empty() && !is_software(nic); };
  const bool nics_named = !facts.policy.nics.empty() && !facts.plan.nics.empty();
  if (nics_named || std::ranges::any_of(node.nics, card_unknown)) return;
  if (std::ranges::all_of(node.nics, is_software)) {
    report_no_card_driven(node, out);
  } else if (!node.platform.container) {
    report_cards_beside_nics(facts, out);
  }
}

void check_nic_uverbs(const Facts& facts, CheckResult& out) {
  if (!facts.node.stack.verbs_running.known()) out.skipped = "the loaded modules were not seen";
  if (!facts.node.stack.verbs_running.is(false)) return;
  out.nothing_left = true;
  out.add({.code = Code::uverbs_not_loaded,
           .status = Status::fail,
           .subjects = {"ib_uverbs"},
           .message = "ib_uverbs is not loaded, so no program can reach the RDMA devices.",
           .evidence = {module_evidence(facts.node, "ib_uverbs")},
           .fix = {.steps = load_module(facts.node, "ib_uverbs"), .short_command = "modprobe ib_uverbs"}});
}

}  // namespace

extern const Check nic_driver{
    .id = "nic.driver",
    .area = "nics",
    .title = "Each RDMA card has its driver",
    .needs = {"nic.present"},
    .codes = {Code::nic_driver_not_loaded, Code::uverbs_node_missing, Code::not_observed},
    .run = check_nic_driver,
};

extern const Check nic_uverbs{
    .id = "nic.uverbs",
    .area = "nics",
    .title = "ib_uverbs is loaded",
    .needs = {"nic.scope"},
    .codes = {Code::uverbs_not_loaded},
    .run = check_nic_uverbs,
};

}  // namespace gdr::checks
