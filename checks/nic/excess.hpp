#pragma once

#include <span>

#include "gdr/checks/finding.hpp"
#include "gdr/model/counter_limits.hpp"
#include "gdr/model/counters.hpp"

namespace gdr::checks {

// The counters of one device that have reached their limits.
struct Excess {
  Strings phrases;  // such as "212 link drops"
  std::vector<Evidence> evidence;
  bool rising = false;
};
Excess find_excess(const Counters& counters, std::span<const CounterLimit> limits, std::optional<double> days_up);

}  // namespace gdr::checks
