#include <grp.h>
#include <linux/capability.h>
#include <pwd.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include <climits>
#include <cstdio>
#include <memory>
#include <span>

#include "base/fields.hpp"
#include "base/numbers.hpp"
#include "checks/host/access.hpp"
#include "sources/live/files/lookups.hpp"

namespace gdr {
namespace {

Account account_of(const passwd& entry) {
  return {.name = entry.pw_name, .home = entry.pw_dir, .uid = entry.pw_uid, .gid = entry.pw_gid};
}

using Stream = std::unique_ptr<FILE, int (*)(FILE*)>;
Stream open_stream(std::string& text) {
  return {text.empty() ? nullptr : fmemopen(text.data(), text.size(), "r"), fclose};
}

std::optional<Account> in_sysroot(FileTree& tree, const std::string& user) {
  std::string users = tree.read("/etc/passwd").value_or(""), groups = tree.read("/etc/group").value_or("");
  const Stream user_stream = open_stream(users), group_stream = open_stream(groups);
  const passwd* entry = nullptr;
  while (user_stream && (entry = fgetpwent(user_stream.get()))) {
    if (user == entry->pw_name || parse_integer(user) == entry->pw_uid) break;
  }
  if (!entry) return std::nullopt;
  Account account = account_of(*entry);
  while (const group* row = group_stream ? fgetgrent(group_stream.get()) : nullptr) {
    for (char** member = row->gr_mem; *member; ++member) {
      if (account.name == *member) account.groups += say("{} ", row->gr_gid);
    }
  }
  return account;
}

std::optional<Account> on_this_machine(const std::string& user) {
  const auto uid = parse_integer(user);
  if (uid && (*uid < 0 || *uid >= UINT32_MAX)) return std::nullopt;
  const passwd* entry = uid ? getpwuid(static_cast<uid_t>(*uid)) : getpwnam(user.c_str());
  // A job's user need not be known to the node by name.
  if (!entry) return uid ? std::optional(Account{.name = user, .home = "/", .uid = *uid, .gid = *uid}) : std::nullopt;
  Account account = account_of(*entry);
  std::vector<gid_t> groups(NGROUPS_MAX);
  int count = NGROUPS_MAX;
  getgrouplist(account.name.c_str(), static_cast<gid_t>(account.gid), groups.data(), &count);
  for (const gid_t id : std::span(groups).first(static_cast<std::size_t>(std::min(count, NGROUPS_MAX))))
    account.groups += say("{} ", id);
  return account;
}

}  // namespace

Answer look_up_account(FileTree* sysroot, const std::string& user) {
  std::optional<Account> account = sysroot ? in_sysroot(*sysroot, user) : std::nullopt;
  if (!account) account = on_this_machine(user);
  return account ? Answer(encode(*account)) : Answer(Gap::absent);
}

Answer look_up_limits(int pid) {
  const std::string folder = pid == 0 ? "/proc/self" : say("/proc/{}", pid);
  FileTree tree("");
  Process process{.uid = pid == 0 ? geteuid() : decode<FileStatus>(tree.status(folder).value_or("")).owner};
  rlimit limit{};
  if (prlimit(pid, RLIMIT_MEMLOCK, nullptr, &limit) != 0) return Gap::denied;
  if (limit.rlim_cur <= INT64_MAX) process.memlock = static_cast<std::int64_t>(limit.rlim_cur);
  __user_cap_header_struct header{_LINUX_CAPABILITY_VERSION_3, pid};
  std::array<__user_cap_data_struct, 2> capabilities{};
  syscall(SYS_capget, &header, capabilities.data());
  // The capability counts only in the initial user namespace, which maps every id.
  const bool initial_namespace = contains(tree.read(folder + "/uid_map").value_or("4294967295"), "4294967295");
  process.may_lock_any = initial_namespace && (capabilities[0].effective & 1U << CAP_IPC_LOCK) != 0;
  return encode(process);
}

}  // namespace gdr
