// A rail's error counters. Loopback never touches the cable, so only these show a bad one.
#include "checks/advice.hpp"
#include "checks/nic/weights.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

void check_nic_errors(const Facts& facts, CheckResult& out) {
  out.skipped = "no port shows error counters";
  for (const Nic* nic : facts.plan.rails) {
    if (!is_working_rail(facts.plan, *nic)) continue;
    const Counters& counters = nic->best_port()->counters;
    if (!counters.empty()) out.skipped.clear();
    const Excess excess = find_excess(counters, port_counter_limits, facts.node.platform.days_up);
    if (excess.phrases.empty()) continue;
    out.add({.code = Code::port_errors,
             .status = Status::warn,
             .confidence = excess.rising ? Confidence::proven : Confidence::suspected,
             .subjects = {nic->name},
             .message = say("{} has counted {}. That points to a bad cable, transceiver or switch port.", nic->name,
                            join(excess.phrases, ", ")),
             .evidence = excess.evidence,
             .headline = say("{}: {}", nic->name, excess.phrases[0])});
  }
}

}  // namespace

extern const Check nic_errors{
    .id = "nic.errors",
    .area = "nics",
    .title = "The ports count few errors",
    .needs = {"nic.access"},
    .codes = {Code::port_errors},
    .run = check_nic_errors,
};

}  // namespace gdr::checks
