#pragma once

#include <sys/types.h>

#include <optional>
#include <string>

#include "checks/host/access.hpp"
#include "os/system.hpp"
#include "os/workers/channel.hpp"

namespace gdr {

// Where cores are few, background work yields to the proof. Nothing that the proof waits for may be background.
enum class Priority { normal, background };

// What a worker process is to do, and under which rules.
struct Job {
  std::function<void(Channel&)> body;
  std::optional<Account> user;      // to become, before anything is loaded
  int lock = -1;                    // a descriptor to hold for as long as it lives
  std::optional<Seconds> patience;  // for any one call; otherwise it has until the deadline
  std::string gpu;                  // the GPU to name if it is interrupted
  bool decides_verdict = true;      // false where a verdict can be given although it was interrupted
  Priority priority = Priority::normal;
};

// In the child of a fork: closes the caller's descriptors, asks to be killed with the parent, and runs the job.
[[noreturn]] void run_worker(const Job& job, int socket, pid_t parent);

// Takes the user's groups and real ids, and keeps the effective ones.
void assume_real_ids(const Account& account);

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
