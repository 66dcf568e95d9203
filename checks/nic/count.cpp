#include "checks/advice.hpp"
#include "checks/nic/order.hpp"
#include "gdr/base/phrases.hpp"

namespace gdr::checks {
namespace {

void check_nic_count(const Facts& facts, CheckResult& out) {
  if (!facts.policy.expect_nics) {
    out.skipped = "no number is expected";
    return;
  }
  const auto active =
      filter(facts.plan.candidates, [](const Nic* nic) { return !nic->best_port() || !nic->best_port()->down(); });
  if (active.size() >= *facts.policy.expect_nics) return;
  out.add({.code = Code::device_count_low,
           .status = Status::fail,
           .subjects = nic_names(filter(facts.plan.candidates, [&](const Nic* nic) { return !has(active, nic); })),
           .message =
               say("Found {}, and {} are expected.", counted(active.size(), "active NIC"), *facts.policy.expect_nics),
           .evidence = {{facts.node.nics_listed.source(), "active: " + some_of(nic_names(active), 16)}},
           .fix = {{"rdma link", "# Mend the cable of a port that is down. For a NIC that is not listed:",
                    "sudo dmesg | grep -iE 'mlx|efa|pcieport'"}}});
}

}  // namespace

const Check nic_count{
    .id = "nic.count",
    .area = "nics",
    .title = "As many NICs are active as expected",
    .needs = {"nic.scope"},
    .codes = {Code::device_count_low},
    .run = check_nic_count,
};

}  // namespace gdr::checks
