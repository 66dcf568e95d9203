#pragma once

#include "base/observed.hpp"
#include "base/text.hpp"

// Who asks, and the device nodes that this user may open.
namespace gdr {

// The user whose jobs are in question.
struct Account {
  std::string name, home, groups;  // groups are numbers, separated by spaces
  std::int64_t uid = 0, gid = 0;

  void fields(auto visit) {
    visit("name", name), visit("home", home), visit("groups", groups), visit("uid", uid), visit("gid", gid);
  }
};

struct Process {
  std::int64_t uid = 0;
  std::optional<std::int64_t> memlock;  // empty if unlimited
  bool may_lock_any = false;            // CAP_IPC_LOCK

  void fields(auto visit) { visit("uid", uid), visit("memlock", memlock), visit("may-lock-any", may_lock_any); }
};

struct FileStatus {
  bool is_device = false;
  int mode = 0;
  int major = 0;
  std::int64_t owner = 0;
  std::int64_t group = 0;

  void fields(auto visit) {
    visit("device", is_device);
    visit("mode", mode);
    visit("major", major);
    visit("owner", owner);
    visit("group", group);
  }

  // Whether the mode allows both reading and writing.
  bool admits_owner() const { return (mode & 0600) == 0600; }
  bool admits_group() const { return (mode & 0060) == 0060; }
  bool admits_others() const { return (mode & 0006) == 0006; }
};

struct DeviceNode {
  std::string path;
  Observed<FileStatus> status;
  int refusal = 0;  // the errno that opening it would give the job's user

  bool closed() const { return status.absent() || refusal != 0; }
  bool root_only() const;
  std::string describe() const;
};

}  // namespace gdr
