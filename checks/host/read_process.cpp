// Who asks, and what that user may open, lock and load.
#include "base/numbers.hpp"
#include "gdr/reader.hpp"

namespace gdr {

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
