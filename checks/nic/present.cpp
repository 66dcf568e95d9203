#include "checks/advice.hpp"
#include "checks/nic/order.hpp"
#include "gdr/base/phrases.hpp"

namespace gdr::checks {
namespace {

void check_nic_present(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  const bool listing_seen = node.nics_listed.known() || node.nics_listed.absent();
  out.nothing_left = node.nics.empty() && (node.rdma_cards.empty() || !listing_seen);
  out.summary = tally(collect(node.nics, [](const Nic& nic) {
    const Port* port = nic.best_port();
    const std::string name = !nic.product.empty()                ? nic.product
                             : nic.family == NicFamily::no_route ? "software device"
                                                                 : "RDMA device";
    return port && port->gigabits ? say("{} at {:g} Gb/s", name, *port->gigabits) : name;
  }));
  if (!out.nothing_left) return;
  const bool bus_seen = node.bus_identified.is(true) && node.every_id_read;
  if (!listing_seen || (!node.nics_listed.known() && !bus_seen)) {
    return out.add(not_seen("The list of RDMA devices", node.nics_listed));
  }
  out.add({.code = Code::no_rdma_nic,
           .status = Status::fail,
           .message = "This node has no RDMA-capable NIC.",
           .evidence = {{node.nics_listed.source(), node.nics_listed.known() ? "empty" : "absent"}}});
}

}  // namespace

const Check nic_present{
    .id = "nic.present",
    .area = "nics",
    .title = "There is an RDMA NIC",
    .codes = {Code::no_rdma_nic, Code::not_observed},
    .run = check_nic_present,
};

}  // namespace gdr::checks
