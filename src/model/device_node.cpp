#include "gdr/model/device_node.hpp"

#include "gdr/base/algorithms.hpp"
#include "gdr/base/errno_names.hpp"

namespace gdr {

bool DeviceNode::root_only() const {
  if (!status.known()) return false;
  const auto admits = [&](int shift) { return (status->mode >> shift & 6) == 6; };
  return !admits(0) && !(admits(3) && status->group != 0) && !(admits(6) && status->owner != 0);
}

std::string DeviceNode::describe() const {
  if (!status.known()) return refusal != 0 ? errno_text(refusal) : std::string(name_of(status.gap()));
  const std::string mode = say("mode {:04o}, owner {}:{}", status->mode, status->owner, status->group);
  return refusal != 0 ? say("{}, {}", mode, errno_text(refusal)) : mode;
}

}  // namespace gdr
