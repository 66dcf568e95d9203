// A rail's port rate, against its twins and against --expect-rate.
#include "checks/nic/weights.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

Finding slow_port(const Nic& nic, Status status, const std::string& instead) {
  const std::string rate = say("{:g} Gb/s", nic.gigabits());
  return {.code = Code::port_slow,
          .status = status,
          .subjects = {nic.name},
          .message = say("The port runs at {}, and {}.", rate, instead),
          .evidence = {{say("rate of {} port {}", nic.name, nic.port().number), rate}},
          .headline = say("{} runs at {}", nic.name, rate)};
}

Finding rate_not_seen(const Nic& nic) {
  return {.code = Code::not_observed,
          .status = Status::unknown,
          .subjects = {nic.name},
          .message = "The port does not show its rate, so --expect-rate could not be checked.",
          .evidence = {{"rate of " + nic.name, "missing or unreadable"}}};
}

void check_nic_rate(const Facts& facts, CheckResult& out) {
  const std::optional<double> expected = facts.policy.expect_rate;
  out.skipped = "no port could be compared with another of its kind or with --expect-rate";
  const std::string is_expected = say("{:g} Gb/s is expected", expected.value_or(0));
  if (expected) {
    for (const Nic* nic : ignored_dead_rails(facts)) out.add(slow_port(*nic, Status::fail, is_expected));
  }
  for (const Nics& twins : comparable_rails(facts.plan)) {
    const double fastest = std::ranges::max(twins, {}, &Nic::gigabits)->gigabits();
    for (const Nic* nic : twins) {
      if (!is_working_rail(facts.plan, *nic)) continue;
      const double rate = nic->gigabits();
      if (rate > 0 && (expected || twins.size() > 1)) out.skipped.clear();
      if (rate == 0) {
        if (expected) out.add(rate_not_seen(*nic));
      } else if (rate < expected) {
        out.add(slow_port(*nic, Status::fail, is_expected));
      } else if (rate < fastest) {
        out.add(slow_port(*nic, Status::warn, say("other NICs of its kind run at {:g} Gb/s", fastest)));
      }
    }
  }
}

}  // namespace

extern const Check nic_rate{
    .id = "nic.rate",
    .area = "nics",
    .title = "The ports run at their full rate",
    .needs = {"nic.access"},
    .codes = {Code::port_slow, Code::not_observed},
    .run = check_nic_rate,
};

}  // namespace gdr::checks
