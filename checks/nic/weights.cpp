#include "checks/nic/weights.hpp"

namespace gdr::checks {

LossWeights::LossWeights(const Plan& plan, Left left)
    : plan_(plan),
      left_(left),
      rail_to_blame_(std::ranges::any_of(plan.openable, [&](const Nic* nic) { return plan.is_rail(*nic); })) {}

std::optional<Status> LossWeights::of(const Nic& nic) const {
  const bool rail = plan_.is_rail(nic);
  if (left_ == Left::none && (rail || !rail_to_blame_)) return Status::fail;
  if (plan_.is_rail_in_scope(nic)) return Status::warn;
  return rail || nic.is_virtual() ? std::nullopt : std::optional(Status::info);
}

bool is_working_rail(const Plan& plan, const Nic& nic) {
  const Port* port = nic.best_port();
  return plan.is_rail_in_scope(nic) && !plan.is_withheld(nic) && port && port->active();
}

}  // namespace gdr::checks
