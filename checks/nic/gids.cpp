// RoCE ports without an address, or with less of one than their twins.
#include "base/quoting.hpp"
#include "checks/advice.hpp"
#include "checks/nic/weights.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

Strings add_address_steps(const Node& node, const Nic& nic) {
  if (node.platform.container) {
    return {"# Give the container an interface on this NIC (host networking, macvlan or SR-IOV) with an address."};
  }
  const std::string& interface = nic.port().interface;
  return {"# Give the interface its IP address in the node's network configuration. To see what it has now:",
          interface.empty() ? "ip -br address" : "ip address show " + shell_word(interface)};
}

Strings enable_roce_steps(const Nic& nic) {
  Strings steps{"# Turn RoCE on for this NIC, in its firmware settings or its driver."};
  if (nic.family != NicFamily::mlx5 || nic.pci.empty()) return steps;
  steps.emplace_back(
      "# The reload takes its network interface down for a moment, so do not run it over that interface:");
  steps.push_back(
      held_back(say("sudo devlink dev param set pci/{0} name enable_roce value true cmode driverinit && "
                    "sudo devlink dev reload pci/{0}",
                    nic.pci)));
  return steps;
}

Finding without_gid(const Node& node, const Nic& nic, Status status) {
  const Port& port = nic.port();
  Finding finding{.code = Code::roce_gid_missing, .status = status, .subjects = {nic.name}};
  if (port.roce_off) {
    finding.message = "The Ethernet port is active, and RoCE is turned off on it.";
    finding.evidence = {{port.gids.source(), "no GID table"}};
    finding.fix.steps = enable_roce_steps(nic);
  } else {
    finding.scope = library_scope(node);
    finding.message = "The RoCE port is active, and has no address (GID).";
    finding.evidence = {{port.gids.source(), "only zeros"}};
    finding.fix.steps = add_address_steps(node, nic);
  }
  if (status == Status::info) finding.message += " Jobs are not expected to use it.";
  return finding;
}

// The card itself carries no RDMA in this mode, so there is nothing to fix, and nothing to test without a function.
Finding only_a_representor(const Nic& nic, Status weight) {
  return {.code = Code::not_observed,
          .status = Status::unknown,
          .scope = Scope::process,
          .subjects = {nic.name},
          .message =
              "The card is in switchdev mode, where jobs use its virtual functions. This process has none of "
              "them, so the card was not tested.",
          .evidence = {{nic.port().gids.source(), "no GID table, as is normal in switchdev mode"}},
          .fix = {{"# Run gdr-doctor in a pod or container that has one of the card's virtual functions."}},
          .secondary = weight != Status::fail,
          .headline = "the NICs are in switchdev mode; test in a pod"};
}

bool has_gids(const Nic* nic) { return nic->port().gids.known() && !nic->port().gids->empty(); }

bool has_ip_address(const Nic* nic) {
  const auto routable = [](const Gid& gid) { return gid.kind != Gid::Kind::link_local; };
  return has_gids(nic) && std::ranges::any_of(*nic->port().gids, routable);
}

// The kernel gives every RoCE port link-local GIDs, so a lost address shows only beside the twins.
void report_lost_addresses(const Facts& facts, const Nics& twins, CheckResult& out) {
  const auto addressed = std::ranges::find_if(twins, has_ip_address);
  if (addressed == twins.end()) return;
  for (const Nic* nic : twins) {
    if (!is_working_rail(facts.plan, *nic) || !has_gids(nic) || has_ip_address(nic)) continue;
    out.add({.code = Code::roce_gid_missing,
             .status = Status::warn,
             .scope = library_scope(facts.node),
             .subjects = {nic->name},
             .message = "The RoCE port has no IP address, unlike the other NICs of its kind. It reaches itself, but "
                        "jobs will not reach other nodes through it.",
             .evidence = {{nic->port().gids.source(),
                           say("only link-local GIDs; {} has an IP address", (*addressed)->name)}},
             .fix = {add_address_steps(facts.node, *nic)}});
  }
}

void check_nic_gids(const Facts& facts, CheckResult& out) {
  const Plan& plan = facts.plan;
  const auto on_ethernet = [](const Nic* nic) { return nic->port().ethernet(); };
  const auto unseen = [](const Nic* nic) { return !nic->port().gids.known() && !nic->down(); };
  if (std::ranges::all_of(plan.openable, unseen)) out.skipped = "the ports' addresses were not seen";
  if (std::ranges::none_of(plan.openable, on_ethernet)) out.skipped = "no port uses RoCE";
  const bool some_rail_is_left = plan.has_rail_among(plan.usable);
  for (const Nic* nic : plan.openable) {
    const auto weight = weight_of_loss(plan, *nic, some_rail_is_left);
    if (!weight || !on_ethernet(nic) || !nic->port().lacks_gid()) continue;
    const bool switchdev = nic->port().switchdev;
    // Where jobs have one of its functions, the card's own port is as it should be.
    if (switchdev && !plan.is_rail(*nic)) continue;
    out.add(switchdev ? only_a_representor(*nic, *weight) : without_gid(facts.node, *nic, *weight));
  }
  for (const Nics& twins : comparable_rails(plan)) report_lost_addresses(facts, twins, out);
}

}  // namespace

extern const Check nic_gids{
    .id = "nic.gids",
    .area = "nics",
    .title = "RoCE ports have an address",
    .needs = {"nic.access"},
    .codes = {Code::roce_gid_missing, Code::not_observed},
    .run = check_nic_gids,
};

}  // namespace gdr::checks
