#pragma once

#include "gdr/check.hpp"

// How serious a NIC's fault is, and which rails are judged.
namespace gdr::checks {

// The loss of a rail in scope warns, and fails if the fault in question has spared no rail. That of another NIC is a
// note. Rails of other GPUs and idle virtual functions are not reported.
std::optional<Status> weight_of_loss(const Plan& plan, const Nic& nic, bool some_rail_is_left);

// Whether the rails that are down fail the node, while others are active. docs/rails.md gives the rule in words.
bool dead_rails_fail(const Facts& facts);
// Those in scope that this process can open.
Nics dead_rails(const Plan& plan);
// Those that fail the node, where the site ignores port-down. An expected rate must then fail them under its own code.
Nics ignored_dead_rails(const Facts& facts);

// Its health is judged in this run: it serves a GPU in scope, this process was given it, and its port is active.
bool is_working_rail(const Plan& plan, const Nic& nic);

// The counters of one device that have reached their limits.
struct Excess {
  Strings phrases;  // such as "212 link drops"
  std::vector<Evidence> evidence;
  bool rising = false;
};
Excess find_excess(const Counters& counters, std::span<const CounterLimit> limits, std::optional<double> days_up);

}  // namespace gdr::checks
