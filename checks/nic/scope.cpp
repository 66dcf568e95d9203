// The NICs that --nic names and the node lacks.
#include "base/phrases.hpp"
#include "checks/advice.hpp"
#include "checks/host/partial_sight.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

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

extern const Check nic_scope{
    .id = "nic.scope",
    .area = "nics",
    .title = "The NICs in question exist",
    .needs = {"nic.driver"},
    .codes = {Code::device_missing, Code::not_observed},
    .run = check_nic_scope,
};

}  // namespace gdr::checks
