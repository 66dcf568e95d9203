#include "checks/nic/weights.hpp"

namespace gdr::checks {

std::optional<Status> weight_of_loss(const Plan& plan, const Nic& nic, bool some_rail_is_left) {
  const bool rail = plan.is_rail(nic);
  if (rail && !some_rail_is_left) return Status::fail;
  if (plan.is_rail_in_scope(nic)) return Status::warn;
  return rail || nic.is_virtual() ? std::nullopt : std::optional(Status::info);
}

bool dead_rails_fail(const Facts& facts) {
  const Policy& policy = facts.policy;
  const Nics& rails = facts.plan.all_rails;
  const Nics down = filter(rails, [](const Nic* nic) { return nic->down(); });
  const std::size_t left = rails.size() - down.size();
  if (policy.expect_rails) return left < *policy.expect_rails;
  if (!policy.nics.empty() || policy.expect_rate || policy.expect_bandwidth) return true;
  const auto was_in_use = [](const Port& port) { return port.has_cable() || port.carried_traffic; };
  const auto has_died = [&](const Nic* nic) { return std::ranges::any_of(nic->ports, was_in_use); };
  return !looks_built_that_way(left, rails.size()) || std::ranges::any_of(down, has_died);
}

Nics dead_rails(const Plan& plan) {
  return filter(plan.rails, [&](const Nic* nic) { return nic->down() && is_among(plan.openable, nic); });
}

Nics ignored_dead_rails(const Facts& facts) {
  return has(facts.policy.ignored, Code::port_down) && dead_rails_fail(facts) ? dead_rails(facts.plan) : Nics{};
}

bool is_working_rail(const Plan& plan, const Nic& nic) {
  return plan.is_rail_in_scope(nic) && !plan.is_withheld(nic) && nic.port().active();
}

}  // namespace gdr::checks
