#include "os/workers/gpu_lock.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include <ctime>

#include "base/numbers.hpp"

namespace gdr {
namespace {

std::int64_t seconds_since_boot() {
  timespec now{};
  (void)clock_gettime(CLOCK_BOOTTIME, &now);
  return now.tv_sec;
}

// The file holds the time at which its worker was orphaned, or nothing.
std::optional<std::int64_t> read_mark(const Fd& file) {
  std::array<char, 32> text{};
  const ssize_t size = pread(file.get(), text.data(), text.size(), 0);
  return size > 0 ? parse_integer({text.data(), static_cast<std::size_t>(size)}) : std::nullopt;
}

}  // namespace

// The mode keeps other users from taking the lock, and so from blocking root's runs.
GpuLock::GpuLock(const std::string& pci, const std::string& folder) : path_(say("{}/{}.lock", folder, pci)) {
  mkdir(folder.c_str(), 0755);
  run_ = Fd(open(path_.c_str(), O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600));
  if (run_) workers_ = Fd(open(path_.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
}

// The run's lock is a record lock, which a fork does not inherit. The workers' lock is a flock, which it does.
bool GpuLock::set_run_lock(short type) {
  struct flock whole{};
  whole.l_type = type;
  return fcntl(run_.get(), F_SETLK, &whole) == 0 || (errno != EAGAIN && errno != EACCES);
}

GpuLock::State GpuLock::try_acquire() {
  if (!workers_) return State::acquired;
  if (!set_run_lock(F_WRLCK)) return State::held_by_run;
  if (flock(workers_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) {
    if (read_mark(run_)) std::ignore = ftruncate(run_.get(), 0);
    return State::acquired;
  }
  mark_orphaned();
  set_run_lock(F_UNLCK);
  return State::held_by_orphan;
}

void GpuLock::mark_orphaned() {
  if (!run_ || read_mark(run_)) return;
  if (lseek(run_.get(), 0, SEEK_SET) == 0) write_all(run_.get(), say("{}\n", seconds_since_boot()));
}

Seconds GpuLock::orphan_age() const {
  const std::int64_t now = seconds_since_boot();
  return Seconds(now - read_mark(run_).value_or(now));
}

LockWait::Result LockWait::poll(Supervisor& supervisor) {
  constexpr Seconds stuck_after{60};
  constexpr Seconds patience_with_an_orphan{1};  // a killed worker that has not left by then will not leave soon
  const GpuLock::State state = lock_.try_acquire();
  if (state == GpuLock::State::acquired) return Result::acquired;

  const bool orphaned = state == GpuLock::State::held_by_orphan;
  if (orphaned && !orphan_seen_) orphan_seen_ = Clock::now();
  const Seconds age = lock_.orphan_age();
  const bool stuck = orphaned && age >= stuck_after;
  const bool hopeless = orphaned && Clock::now() - *orphan_seen_ > patience_with_an_orphan && age > Seconds(0);
  const bool too_late_to_probe = supervisor.time_left() <= supervisor.share_of_timeout(0.1);
  if (!stuck && !hopeless && !too_late_to_probe) return Result::waiting;

  supervisor.note(
      {.reason = stuck ? Interruption::Reason::stuck : Interruption::Reason::in_progress,
       .gpu = pci_,
       .call = lock_.path(),
       .detail = orphaned ? say("held by a worker that was killed {:.0f} s ago", age.count()) : "held by another run"});
  return Result::given_up;
}

}  // namespace gdr
