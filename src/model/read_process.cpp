// Who asks, and what that user may open, lock and load.
#include <cerrno>

#include "gdr/base/numbers.hpp"
#include "model/reader.hpp"

namespace gdr {
namespace {

bool mode_admits(const FileStatus& status, const Account& account) {
  const bool member = status.group == account.gid || has(numbers_in(account.groups), status.group);
  const int shift = status.owner == account.uid ? 6 : member ? 3 : 0;
  return account.uid == 0 || (status.mode >> shift & 6) == 6;
}

}  // namespace

DeviceNode read_device_node(const Reader& reader, const Node& node, const std::string& path) {
  DeviceNode device{.path = path, .status = reader.record<FileStatus>(Kind::status, path)};
  if (device.status.absent() && !reader.exists("/dev")) device.status = {Gap::not_captured, path};
  if (device.status.absent()) return device;
  if (node.mode != Mode::sysroot) {
    device.refusal = static_cast<int>(parse_integer(reader.ask(Kind::access, path).value_or("")).value_or(0));
  } else if (device.status.known() && node.account.known() && !mode_admits(*device.status, *node.account)) {
    device.refusal = EACCES;
  }
  return device;
}

void read_process(const Reader& reader, Node& node) {
  node.account = reader.record<Account>(Kind::account, "user");
  if (node.mode == Mode::sysroot) return;
  node.process = reader.record<Process>(Kind::process, "limits");
  const Fields environment(reader.ask(Kind::process, "environment").value_or(""));
  node.settings.environment = environment.all();
}

}  // namespace gdr
