#pragma once

#include <span>

#include "checks/nic/counter_limits.hpp"
#include "checks/nic/counters.hpp"
#include "gdr/finding.hpp"

namespace gdr::checks {

// The counters of one device that have reached their limits.
struct Excess {
  Strings phrases;  // such as "212 link drops"
  std::vector<Evidence> evidence;
  bool rising = false;
};
Excess find_excess(const Counters& counters, std::span<const CounterLimit> limits, std::optional<double> days_up);

}  // namespace gdr::checks
