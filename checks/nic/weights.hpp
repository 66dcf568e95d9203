#pragma once

#include <algorithm>
#include <map>

#include "gdr/checks/check.hpp"

// What a NIC's fault weighs, and what its twins are taken to show.
namespace gdr::checks {

// The loss of a rail in scope warns, and fails if no NIC is left. That of another NIC is a note, unless no rail is
// there to blame. Rails of other GPUs and idle virtual functions are not reported.
class LossWeights {
 public:
  enum class Left { some, none };
  LossWeights(const Plan& plan, Left left);

  std::optional<Status> of(const Nic& nic) const;

 private:
  const Plan& plan_;
  Left left_;
  bool rail_to_blame_;
};

inline LossWeights::Left what_is_left(const Nics& remaining) {
  return remaining.empty() ? LossWeights::Left::none : LossWeights::Left::some;
}

// Its health is this run's business: it serves a GPU in scope, this process was given it, and its port is active.
bool is_working_rail(const Plan& plan, const Nic& nic);

// The value that most have, and the greatest of those that tie. There must be at least one.
template <class Value>
Value most_common(const std::vector<Value>& values) {
  std::map<Value, int> counts;
  for (const Value& value : values) ++counts[value];
  const auto count_then_value = [](const auto& entry) { return std::pair(entry.second, entry.first); };
  return std::ranges::max_element(counts, {}, count_then_value)->first;
}

}  // namespace gdr::checks
