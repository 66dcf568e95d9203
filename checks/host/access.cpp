// Who asks, and what that user may open, lock and load.
#include "base/algorithms.hpp"
#include "base/errno_names.hpp"
#include "base/numbers.hpp"
#include "gdr/reader.hpp"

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

DeviceNode read_device_node(const Reader& reader, const std::string& path) {
  DeviceNode device{.path = path, .status = reader.record<FileStatus>(Kind::status, path)};
  if (device.status.absent() && !reader.exists("/dev")) device.status = {Gap::not_captured, path};
  if (device.status.absent()) return device;
  device.refusal = static_cast<int>(parse_integer(reader.ask(Kind::access, path).value_or("")).value_or(0));
  return device;
}

void read_process(const Reader& reader, Node& node) {
  node.account = reader.record<Account>(Kind::account, "user");
  node.process = reader.record<Process>(Kind::process, "limits");
  const Fields environment(reader.ask(Kind::process, "environment").value_or(""));
  node.settings.environment = environment.all();
}

}  // namespace gdr
