#pragma once

#include "base/text.hpp"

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

}  // namespace gdr
