#include "sources/sysroot/copied_tree.hpp"

#include <cerrno>

#include "base/fields.hpp"
#include "checks/host/access.hpp"

namespace gdr {
namespace {

// cp leaves a plain file in place of a device node, with a mode and an owner of its own.
Answer status_of_device(const Ask& raw, const std::string& path) {
  const Answer status = raw(Kind::status, path);
  return status.known() && !decode<FileStatus>(*status).is_device ? Gap::not_captured : status;
}

// Only root can make device nodes, so a copy of /dev shows what is missing only if it holds a driver's node.
bool holds_device_nodes(const Ask& raw) {
  constexpr std::array usual_nodes{"/dev/nvidiactl",          "/dev/nvidia0",           "/dev/gdrdrv", "/dev/kfd",
                                   "/dev/infiniband/uverbs0", "/dev/infiniband/rdma_cm"};
  return std::ranges::any_of(usual_nodes, [&](const char* path) { return status_of_device(raw, path).known(); });
}

bool mode_admits(const FileStatus& status, const Account& account) {
  const bool member = status.group == account.gid || has(numbers_in(account.groups), status.group);
  if (account.uid == 0) return true;
  if (status.owner == account.uid) return status.admits_owner();
  return member ? status.admits_group() : status.admits_others();
}

// The errno that opening the device would give the user of --user, as far as its mode shows.
Answer refusal_by_mode(const Ask& raw, const std::string& path) {
  const Answer status = status_of_device(raw, path);
  const Answer account = raw(Kind::account, "user");
  if (!status.known() || !account.known()) return Gap::not_captured;
  return std::to_string(mode_admits(decode<FileStatus>(*status), decode<Account>(*account)) ? 0 : EACCES);
}

Answer interpret_copy(const Ask& raw, Kind kind, const std::string& key) {
  if (kind == Kind::status) return status_of_device(raw, key);
  if (kind == Kind::access) return refusal_by_mode(raw, key);
  if (kind == Kind::path && key == "/dev") return holds_device_nodes(raw) ? Answer(key) : Gap::not_captured;
  // It belongs to the libraries, which are not judged.
  if (kind == Kind::list && key == "/etc/libibverbs.d") return Gap::not_captured;
  const Answer found = raw(kind, key);
  // On a node, a port without this folder has RoCE turned off. A copy may simply lack it.
  const bool lacks_gid_table = kind == Kind::list && key.ends_with("/gids") && found.absent();
  return lacks_gid_table ? Gap::not_captured : found;
}

}  // namespace

constexpr Source copied_tree{.name = "sysroot", .may_lack_links = true, .interpret = interpret_copy};

}  // namespace gdr
