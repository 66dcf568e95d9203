#include "os/workers/child.hpp"

#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>

#include "base/algorithms.hpp"
#include "base/say.hpp"

namespace gdr {

bool Child::kill() const { return !status_ && ::kill(pid_, SIGKILL) == 0; }

bool Child::reap() {
  int status = 0;
  if (!status_ && waitpid(pid_, &status, WNOHANG) != 0) status_ = status;
  return status_.has_value();
}

// As an admin, a scheduler, a CPU limit or the kernel's out-of-memory killer does it.
bool Child::was_stopped_from_outside() const {
  const int status = status_.value();
  return WIFSIGNALED(status) && has(std::array{SIGKILL, SIGTERM, SIGINT, SIGHUP, SIGXCPU}, WTERMSIG(status));
}

std::string Child::how_it_ended() const {
  const int status = status_.value();
  if (WIFSIGNALED(status)) return say("signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)));
  return say("exit status {}", WEXITSTATUS(status));
}

}  // namespace gdr
