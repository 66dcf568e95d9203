#include "os/workers/worker.hpp"

#include <fcntl.h>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <cstring>
#include <system_error>

#include "base/algorithms.hpp"
#include "base/numbers.hpp"
#include "base/say.hpp"

namespace gdr {
namespace {

// At exit the kernel releases the highest descriptors first. With these below the driver's, the lock is still held
// while a dying worker is stuck in closing the GPU.
constexpr int lock_fd = 3;
constexpr int socket_fd = 4;

void require_success(int result, const char* call) {
  if (result < 0) throw std::system_error(errno, std::generic_category(), call);
}

// Returns false where the socket or the lock could not be kept.
bool keep_only(int socket, int lock) {
  constexpr int close_range_call = 436;  // the same on every architecture, and newer than our oldest headers
  const int moved_socket = fcntl(socket, F_DUPFD, socket_fd + 1);
  const int moved_lock = fcntl(lock, F_DUPFD, socket_fd + 1);
  const int null = open("/dev/null", O_RDWR);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, lock_fd}) {
    if (null < 0 || dup2(null, fd) < 0) close(fd);
  }
  const bool kept_lock = lock < 0 || dup3(moved_lock, lock_fd, O_CLOEXEC) >= 0;
  const bool kept_socket = dup3(moved_socket, socket_fd, O_CLOEXEC) >= 0;
  if (syscall(close_range_call, socket_fd + 1, ~0U, 0) != 0) {
    for (int fd = socket_fd + 1; fd < FD_SETSIZE; ++fd) close(fd);  // before Linux 5.9
  }
  return kept_lock && kept_socket;
}

void reset_inherited_state(Priority priority) {
  constexpr int background_niceness = 5;
  const sigset_t none = signal_set({});
  sigprocmask(SIG_SETMASK, &none, nullptr);
  const rlimit no_core{};
  setrlimit(RLIMIT_CORE, &no_core);
  if (priority == Priority::background) {
    setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + background_niceness);
  }
}

void become(const Account& account) {
  assume_real_ids(account);
  const auto gid = static_cast<gid_t>(account.gid);
  const auto uid = static_cast<uid_t>(account.uid);
  require_success(setresgid(gid, gid, gid), "setresgid");
  require_success(setresuid(uid, uid, uid), "setresuid");
  setenv("HOME", account.home.c_str(), 1);
}

void die_with(pid_t parent) {
  require_success(prctl(PR_SET_PDEATHSIG, SIGKILL), "prctl");
  if (getppid() != parent) _exit(1);
}

}  // namespace

void assume_real_ids(const Account& account) {
  const auto groups = collect(numbers_in(account.groups), [](std::int64_t id) { return static_cast<gid_t>(id); });
  require_success(setgroups(groups.size(), groups.data()), "setgroups");
  require_success(setresgid(static_cast<gid_t>(account.gid), getegid(), getegid()), "setresgid");
  require_success(setresuid(static_cast<uid_t>(account.uid), geteuid(), geteuid()), "setresuid");
}

void run_worker(const Job& job, int socket, pid_t parent) {
  reset_inherited_state(job.priority);
  if (!keep_only(socket, job.lock)) _exit(1);
  Channel channel{Fd(socket_fd)};
  channel.report_crashes();
  channel.run_or_give_up([&] {
    if (job.user) become(*job.user);
    die_with(parent);  // after the change of user, which would clear it
    job.body(channel);
    channel.finish();
  });
  _exit(0);
}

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
