#include "checks/host/device_node.hpp"

#include "base/algorithms.hpp"
#include "base/errno_names.hpp"

namespace gdr {

bool DeviceNode::root_only() const {
  if (!status.known()) return false;
  const bool admits_a_user = status->admits_owner() && status->owner != 0;
  const bool admits_a_group = status->admits_group() && status->group != 0;
  return !admits_a_user && !admits_a_group && !status->admits_others();
}

std::string DeviceNode::describe() const {
  if (!status.known()) return refusal != 0 ? errno_text(refusal) : std::string(name_of(status.gap()));
  const std::string mode = say("mode {:04o}, owner {}:{}", status->mode, status->owner, status->group);
  return refusal != 0 ? say("{}, {}", mode, errno_text(refusal)) : mode;
}

}  // namespace gdr
