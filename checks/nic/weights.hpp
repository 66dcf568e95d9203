#pragma once

#include <algorithm>
#include <span>

#include "gdr/check.hpp"

// What a NIC's fault weighs, and what its twins are taken to show.
namespace gdr::checks {

// The loss of a rail in scope warns, and fails if no rail is left. That of another NIC is a note. Rails of other GPUs
// and idle virtual functions are not reported.
class LossWeights {
 public:
  // `remaining` are the NICs that the fault in question has spared.
  LossWeights(const Plan& plan, const Nics& remaining);

  bool no_rail_left() const { return no_rail_left_; }
  std::optional<Status> of(const Nic& nic) const;

 private:
  const Plan& plan_;
  bool no_rail_left_;
};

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
