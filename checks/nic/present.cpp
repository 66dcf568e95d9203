// Whether the node has an RDMA NIC at all, and those that --nic names; and the line that says which it has.
#include "base/phrases.hpp"
#include "checks/advice.hpp"
#include "checks/host/partial_sight.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

std::string product_of(const Nic& nic) {
  if (!nic.product.empty()) return nic.product;
  return nic.family == NicFamily::no_route ? "software device" : "RDMA device";
}

// "8 x ConnectX-7 at 400 Gb/s", or "10 x ConnectX-6: 9 up at 200 Gb/s, mlx5_2 down".
std::string describe_product(const Plan& plan, const Nics& nics) {
  std::map<double, std::size_t, std::greater<>> up_by_rate;  // 0 where the port shows none
  Strings rails_down;
  std::size_t unused = 0;
  for (const Nic* nic : nics) {
    if (!nic->down()) {
      ++up_by_rate[nic->gigabits()];
    } else if (plan.is_rail(*nic)) {
      rails_down.push_back(nic->name);
    } else {
      ++unused;
    }
  }
  const auto at_rate = [](double rate) { return rate > 0 ? say(" at {:g} Gb/s", rate) : ""; };
  const std::string heading = say("{} x {}", nics.size(), product_of(*nics[0]));
  if (up_by_rate.size() == 1 && up_by_rate.begin()->second == nics.size()) {
    return heading + at_rate(up_by_rate.begin()->first);
  }
  Strings parts;
  for (const auto& [rate, count] : up_by_rate) parts.push_back(say("{} up{}", count, at_rate(rate)));
  if (!rails_down.empty()) parts.push_back(some_of(rails_down) + " down");
  if (unused > 0) parts.push_back(say("{} not in use", unused));
  return say("{}: {}", heading, join(parts, ", "));
}

std::string describe_nics(const Facts& facts) {
  Nics listed;
  for (const Nic& nic : facts.node.nics) {
    if (!nic.is_virtual() || facts.plan.is_rail(nic)) listed.push_back(&nic);
  }
  const std::size_t idle_functions = facts.node.nics.size() - listed.size();
  Strings parts =
      collect(group_nics(listed, product_of), [&](const Nics& alike) { return describe_product(facts.plan, alike); });
  if (idle_functions > 0) parts.push_back(counted(idle_functions, "virtual function"));
  if (!facts.node.nvswitch_ports.empty())
    parts.push_back(counted(facts.node.nvswitch_ports.size(), "NVSwitch management port"));
  return join(parts, "; ");
}

void check_nic_present(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  const bool listing_seen = node.nics_listed.known() || node.nics_listed.absent();
  const bool has_card = !node.rdma_cards.empty() || !node.optional_rdma_cards.empty();
  out.nothing_left = node.nics.empty() && (!has_card || !listing_seen);
  out.summary = describe_nics(facts);
  if (node.nics_listed.is(false)) out.add(not_seen("The list of RDMA devices", node.nics_listed));
  if (!out.nothing_left || node.nics_listed.is(false)) return;
  const bool bus_seen = node.bus_identified.is(true) && node.every_id_read;
  Finding finding{.code = Code::no_rdma_nic,
                  .status = Status::fail,
                  .message = "This node has no RDMA-capable NIC.",
                  .evidence = {{node.nics_listed.source(), node.nics_listed.known() ? "empty" : "absent"}}};
  if (!node.nvswitch_ports.empty()) {
    finding.message += " Its only RDMA ports manage the NVSwitches, and reach no other host.";
    finding.evidence[0].value = "only " + some_of(node.nvswitch_ports, 4);
  }
  const bool sure = !node.nvswitch_ports.empty() || node.nics_listed.known() || (listing_seen && bus_seen);
  out.add(sure ? finding : not_seen("The list of RDMA devices", node.nics_listed));
}

void check_nic_scope(const Facts& facts, CheckResult& out) {
  const Plan& plan = facts.plan;
  out.nothing_left = plan.nics.empty();
  if (!plan.nics.empty() && plan.nics.size() < facts.node.nics.size())
    out.summary = say("only {} examined", some_of(nic_names(plan.nics)));
  if (plan.missing_nics.empty()) return;
  // A NIC's ports are read last, so one without any may have an interface or an address that was not seen.
  const auto partly_read = [](const Nic& nic) { return nic.ports.empty() || is_unnamed(nic); };
  if (!facts.node.nics_listed.is(true) || std::ranges::any_of(facts.node.nics, partly_read)) {
    out.add(not_seen(say("Whether this node has {}", some_of(plan.missing_nics)), facts.node.nics_listed));
    return;
  }
  out.add({.code = Code::device_missing,
           .status = Status::fail,
           .scope = Scope::process,
           .subjects = plan.missing_nics,
           .message = say("--nic names {}, which is not among this node's NICs.", some_of(plan.missing_nics)),
           .evidence = {{facts.node.nics_listed.source(),
                         some_of(collect(facts.node.nics, [](const Nic& nic) { return nic.name; }), 16)}},
           .headline = say("this node has no {}", some_of(plan.missing_nics, 1))});
}

}  // namespace

extern const Check nic_present{
    .id = "nic.present",
    .area = "nics",
    .title = "There is an RDMA NIC",
    .codes = {Code::no_rdma_nic, Code::not_observed},
    .run = check_nic_present,
};

extern const Check nic_scope{
    .id = "nic.scope",
    .area = "nics",
    .title = "The NICs in question exist",
    .needs = {"nic.driver"},
    .codes = {Code::device_missing, Code::not_observed},
    .run = check_nic_scope,
};

}  // namespace gdr::checks
