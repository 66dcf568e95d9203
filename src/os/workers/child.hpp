#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

namespace gdr {

// A process that this one forked. Once it is reaped its pid may be another's, so it is never signalled after that.
class Child {
 public:
  explicit Child(pid_t pid) : pid_(pid) {}
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child() { kill(); }

  // Returns false where there is no process left to signal.
  bool kill() const;
  // Never waits. Returns true once the process has ended.
  bool reap();

  // These are for a child that has been reaped.
  bool was_stopped_from_outside() const;
  std::string how_it_ended() const;

 private:
  pid_t pid_;
  std::optional<int> status_;
};

}  // namespace gdr
