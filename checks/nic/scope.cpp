#include "checks/advice.hpp"
#include "checks/nic/order.hpp"
#include "gdr/base/phrases.hpp"

namespace gdr::checks {
namespace {

void check_nic_scope(const Facts& facts, CheckResult& out) {
  const Plan& plan = facts.plan;
  out.nothing_left = plan.nics.empty();
  if (plan.nics.size() < facts.node.nics.size()) out.summary = say("{} in scope", plan.nics.size());
  if (plan.missing_nics.empty()) return;
  out.add({.code = Code::device_missing,
           .status = Status::fail,
           .scope = Scope::process,
           .subjects = plan.missing_nics,
           .message = say("--nic names {}, which is not among this node's RDMA devices.", some_of(plan.missing_nics)),
           .evidence = {{facts.node.nics_listed.source(),
                         some_of(collect(facts.node.nics, [](const Nic& nic) { return nic.name; }), 16)}}});
}

}  // namespace

const Check nic_scope{
    .id = "nic.scope",
    .area = "nics",
    .title = "The NICs in question exist",
    .needs = {"nic.driver"},
    .codes = {Code::device_missing},
    .run = check_nic_scope,
};

}  // namespace gdr::checks
