#pragma once

#include "gdr/model/node.hpp"
#include "gdr/system/system.hpp"
#include "system/workers/channel.hpp"

namespace gdr {

struct Ending {
  bool finished = false;
  bool abandoned = false;  // it was killed and did not die
  std::optional<Recording::Question> open_question;
};

struct Job {
  std::function<void(Channel&)> body;
  std::optional<Account> user;      // to become, before anything is loaded
  int lock = -1;                    // a descriptor to hold for as long as it lives
  std::optional<Seconds> patience;  // for any one call; otherwise it has until the deadline
  std::string gpu;
  bool essential = true;
  std::function<void(const Ending&)> on_end;
};

// In the child of a fork: cuts it loose from the caller's descriptors, ties its life to the parent's, runs the job.
[[noreturn]] void run_worker(const Job& job, int socket, pid_t parent);

// The user's groups and real ids, keeping the effective ones.
void assume_real_ids(const Account& account);

}  // namespace gdr
