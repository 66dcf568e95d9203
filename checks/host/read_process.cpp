// Who asks, and what that user may open, lock and load.
#include <cerrno>

#include "base/numbers.hpp"
#include "gdr/reader.hpp"

namespace gdr {
namespace {

bool mode_admits(const FileStatus& status, const Account& account) {
  const bool member = status.group == account.gid || has(numbers_in(account.groups), status.group);
  if (account.uid == 0) return true;
  if (status.owner == account.uid) return status.admits_owner();
  return member ? status.admits_group() : status.admits_others();
}

// Only root can make device nodes, so a copied tree shows what is missing only if it holds a driver's node.
bool shows_device_nodes(const Reader& reader, Mode mode) {
  if (mode != Mode::sysroot) return reader.exists("/dev");
  constexpr std::array usual_nodes{"/dev/nvidiactl",          "/dev/nvidia0",           "/dev/gdrdrv", "/dev/kfd",
                                   "/dev/infiniband/uverbs0", "/dev/infiniband/rdma_cm"};
  return std::ranges::any_of(usual_nodes, [&](const char* path) {
    return reader.record<FileStatus>(Kind::status, path).value_or({}).is_device;
  });
}

}  // namespace

DeviceNode read_device_node(const Reader& reader, const Node& node, const std::string& path) {
  DeviceNode device{.path = path, .status = reader.record<FileStatus>(Kind::status, path)};
  if (device.status.absent() && !shows_device_nodes(reader, node.mode)) device.status = {Gap::not_captured, path};
  // cp leaves a plain file in its place, with a mode and an owner of its own.
  const bool copied_as_file = node.mode == Mode::sysroot && device.status.known() && !device.status->is_device;
  if (copied_as_file) device.status = {Gap::not_captured, path};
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
