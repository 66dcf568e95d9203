// Rails whose card has left the bus, and the number of active rails and NICs against what the site expects.
#include <set>

#include "base/phrases.hpp"
#include "checks/advice.hpp"
#include "checks/plan/parts.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

Finding card_gone(const Facts& facts, const MissingRail& gap) {
  const Plan& plan = facts.plan;
  const Strings labels = collect(gap.gpus, [](const Gpu* gpu) { return say("GPU{}", gpu->index); });
  return {
      .code = Code::device_count_low,
      .status = Status::fail,
      .confidence = Confidence::suspected,
      .subjects = pci_addresses(gap.gpus),
      .message =
          "A NIC that jobs use is missing: these GPUs have fewer than the node's design gives them. Its "
          "card has most likely fallen off the PCI bus.",
      .evidence = {{"PCI functions of compute NICs beside " + some_of(labels),
                    say("{}, where {} would be usual", gap.functions, gap.usual_functions)}},
      .fix = {.steps = {"# Drain the node and turn its power off and on. If the card stays away, reseat or replace it.",
                        "# If the node was built this way, say so in /etc/gdr-doctor.conf:",
                        held_back(say("expect-rails = {}", plan.active_rails().size()))},
              .reboot = true,
              .steps_mention_reboot = true},
      .headline = say("a NIC is gone, {} left", counted(plan.active_rails().size(), "rail")),
      .locations = empty_slots_beside(facts.node, gap)};
}

// `noun` is "rail" or "NIC".
Finding too_few_active(const Facts& facts, std::string_view noun, const Nics& active, const Nics& down,
                       std::size_t expected) {
  Finding finding{
      .code = Code::device_count_low,
      .status = Status::fail,
      .subjects = nic_names(down),
      .message = say("Only {} of {} expected {}s {} active.", active.size(), expected, noun,
                     active.size() == 1 ? "is" : "are"),
      .evidence = {{facts.node.nics_listed.source(), say("active {}s: {}", noun, some_of(nic_names(active), 16))}},
      .fix = {find_inactive_nic_steps()},
      .headline = say("{} of {} {}s active", active.size(), expected, noun)};
  for (const MissingRail& gap : find_missing_rails(facts.node, facts.plan.all_rails))
    append(finding.locations, empty_slots_beside(facts.node, gap));
  return finding;
}

void check_nic_rail_count(const Facts& facts, CheckResult& out) {
  for (const MissingRail& gap : facts.plan.missing_rails) {
    // A card that is there without its driver has a finding of its own.
    if (gap.undriven.empty()) out.add(card_gone(facts, gap));
  }
  const auto expected = facts.policy.expect_rails;
  const Nics active = facts.plan.active_rails();
  if (!expected || active.size() >= *expected) return;
  const Nics down = filter(facts.plan.all_rails, [](const Nic* nic) { return nic->down(); });
  if (facts.plan.all_rails.size() - down.size() < *expected) {
    out.add(too_few_active(facts, "rail", active, down, *expected));
  } else {
    out.add(
        not_seen("The state of every rail", Evidence{facts.node.nics_listed.source(), "a port's state is unreadable"}));
  }
}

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
  out.add(too_few_active(facts, "NIC", active, down, *facts.policy.expect_nics));
}

}  // namespace

extern const Check nic_rail_count{
    .id = "nic.rails",
    .area = "nics",
    .title = "No rail is missing",
    .needs = {"nic.scope"},
    .codes = {Code::device_count_low, Code::not_observed},
    .run = check_nic_rail_count,
};

extern const Check nic_count{
    .id = "nic.count",
    .area = "nics",
    .title = "As many NICs are active as expected",
    .needs = {"nic.scope"},
    .codes = {Code::device_count_low},
    .run = check_nic_count,
};

}  // namespace gdr::checks
