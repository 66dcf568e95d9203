#include "system/workers/gpu_lock.hpp"
#include "gdr/base/numbers.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <ctime>

namespace gdr {
namespace {

constexpr const char* folder = "/run/gdr-doctor";

std::int64_t seconds_since_boot() {
  timespec now{};
  (void)clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec;
}

// The file holds the time at which its worker was orphaned, or nothing.
std::optional<std::int64_t> read_stamp(const Fd& file) {
  std::string text(32, '\0');
  text.resize(static_cast<std::size_t>(std::max<ssize_t>(0, pread(file.get(), text.data(), text.size(), 0))));
  return parse_integer(text);
}

}  // namespace

// The mode keeps other users from taking the lock, and so from blocking root's runs.
GpuLock::GpuLock(const std::string& pci) : path_(say("{}/{}.lock", folder, pci)) {
  mkdir(folder, 0755);
  run_ = Fd(open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (run_) workers_ = Fd(open(path_.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
}

// A record lock is not inherited by fork, while a flock is.
bool GpuLock::lock_for_run(short type) {
  struct flock whole{};
  whole.l_type = type;
  return fcntl(run_.get(), F_SETLK, &whole) == 0 || (errno != EAGAIN && errno != EACCES);
}

GpuLock::State GpuLock::try_acquire() {
  if (!workers_) return State::acquired;
  if (!lock_for_run(F_WRLCK)) return State::held_by_run;
  if (flock(workers_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) {
    [[maybe_unused]] const bool cleared = read_stamp(run_) && ftruncate(run_.get(), 0) == 0;
    return State::acquired;
  }
  mark_orphaned();
  lock_for_run(F_UNLCK);
  return State::held_by_orphan;
}

void GpuLock::mark_orphaned() {
  if (run_ && !read_stamp(run_) && lseek(run_.get(), 0, SEEK_SET) == 0)
    write_all(run_.get(), say("{}\n", seconds_since_boot()));
}

Seconds GpuLock::orphan_age() const {
  const std::int64_t now = seconds_since_boot();
  return Seconds(now - read_stamp(run_).value_or(now));
}

}  // namespace gdr
