// The number of active NICs, against --expect-nics.
#include <set>

#include "base/phrases.hpp"
#include "checks/advice.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

void check_nic_count(const Facts& facts, CheckResult& out) {
  if (!facts.policy.expect_nics) {
    out.skipped = "no number is expected";
    return;
  }
  // A card's virtual functions share its port, and count with it.
  std::set<std::string_view> uplinks;
  Nics active;
  for (const Nic* nic : facts.plan.candidates) {
    if (!nic->down() && uplinks.insert(nic->uplink()).second) active.push_back(nic);
  }
  if (active.size() >= *facts.policy.expect_nics) return;
  const Nics down = filter(facts.plan.candidates, [&](const Nic* nic) { return uplinks.insert(nic->uplink()).second; });
  out.add({.code = Code::device_count_low,
           .status = Status::fail,
           .subjects = nic_names(down),
           .message = say("Only {} of {} expected NICs {} active.", active.size(), *facts.policy.expect_nics,
                          active.size() == 1 ? "is" : "are"),
           .evidence = {{facts.node.nics_listed.source(), "active: " + some_of(nic_names(active), 16)}},
           .fix = {find_inactive_nic_steps()},
           .headline = say("{} of {} NICs active", active.size(), *facts.policy.expect_nics)});
}

}  // namespace

extern const Check nic_count{
    .id = "nic.count",
    .area = "nics",
    .title = "As many NICs are active as expected",
    .needs = {"nic.scope"},
    .codes = {Code::device_count_low},
    .run = check_nic_count,
};

}  // namespace gdr::checks
