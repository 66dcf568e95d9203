#include "system/workers/worker.hpp"
#include "gdr/base/numbers.hpp"

#include <fcntl.h>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdlib>
#include <system_error>

namespace gdr {
namespace {

// At exit the kernel releases the highest descriptors first. With these below the driver's, the lock is still held
// while a dying worker is stuck in closing the GPU.
constexpr int lock_fd = 3, socket_fd = 4;

void require(int result) {
  if (result < 0) throw std::system_error(errno, std::generic_category());
}

void keep_only(int socket, int lock) {
  constexpr int close_range_call = 436;  // the same on every architecture, and newer than our oldest headers
  const int moved_socket = fcntl(socket, F_DUPFD, socket_fd + 1), moved_lock = fcntl(lock, F_DUPFD, socket_fd + 1);
  const int null = open("/dev/null", O_RDWR);
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, lock_fd}) {
    if (null < 0 || dup2(null, fd) < 0) close(fd);
  }
  if (moved_lock >= 0) require(dup3(moved_lock, lock_fd, O_CLOEXEC));
  require(dup3(moved_socket, socket_fd, O_CLOEXEC));
  if (syscall(close_range_call, socket_fd + 1, ~0U, 0) == 0) return;
  for (int fd = socket_fd + 1; fd < FD_SETSIZE; ++fd) close(fd);  // before Linux 5.9
}

void become(const Account& account) {
  assume_real_ids(account);
  const auto gid = static_cast<gid_t>(account.gid);
  const auto uid = static_cast<uid_t>(account.uid);
  require(setresgid(gid, gid, gid));
  require(setresuid(uid, uid, uid));
  setenv("HOME", account.home.c_str(), 1);
}

void die_with(pid_t parent) {
  require(prctl(PR_SET_PDEATHSIG, SIGKILL));
  if (getppid() != parent) _exit(1);
}

}  // namespace

void assume_real_ids(const Account& account) {
  const auto groups = collect(numbers_in(account.groups), [](std::int64_t id) { return static_cast<gid_t>(id); });
  require(setgroups(groups.size(), groups.data()));
  require(setresgid(static_cast<gid_t>(account.gid), getegid(), getegid()));
  require(setresuid(static_cast<uid_t>(account.uid), geteuid(), geteuid()));
}

void run_worker(const Job& job, int socket, pid_t parent) {
  try {
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    const rlimit no_core{};
    setrlimit(RLIMIT_CORE, &no_core);
    // Where cores are few, CUDA's slow start goes first and the rest hides behind it.
    if (!job.essential) setpriority(PRIO_PROCESS, 0, getpriority(PRIO_PROCESS, 0) + 5);
    keep_only(socket, job.lock);
    Channel channel{Fd(socket_fd)};
    if (job.user) {
      channel.announce("setuid");
      become(*job.user);
    }
    die_with(parent);  // after the change of user, which would clear it
    job.body(channel);
    channel.finish();
    _exit(0);
  } catch (...) {
    _exit(1);
  }
}

}  // namespace gdr
