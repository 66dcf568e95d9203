#pragma once

#include "base/environment.hpp"
#include "os/handles.hpp"
#include "os/system.hpp"

namespace gdr {

// Runs a command as a child, and stands in for it: the caller's signals reach it once, and this process stops and ends
// as it does. The command gets the descriptors, the process group and the signal settings that this process was given.
class JobRunner {
 public:
  // Where the command cannot be started, it says so and exits as a shell would, with 126 or 127.
  JobRunner(const Strings& command, const Environment& environment);

  int job() const { return job_; }
  // Runs `body` in a process that signals to the job do not end. Its descriptor becomes readable when the job has
  // ended. Its standard output leads to standard error, unless it `shares_output` with the job.
  void start_companion(bool shares_output, const std::function<void(int job_ended)>& body);
  // Waits for the job, and then up to `patience` for the companion.
  [[noreturn]] void finish(Seconds patience);

 private:
  void start_witness();
  bool job_got_it_too(int signal) const;
  void reap_children();
  void wait_for_job();
  void wait_for_companion(Seconds patience);

  int job_ = 0;
  std::optional<int> job_status_;
  bool job_is_stopped_ = false;
  int companion_ = 0;
  Fd job_running_;  // closed to tell the companion
  int witness_ = 0;
  Fd witness_socket_;
};

}  // namespace gdr
