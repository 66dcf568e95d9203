// Preloaded with --hangs skip. Once a stand-in has said that it hangs, a process whose children are all asleep has only
// its deadline to wait for, so its monotonic clock jumps ahead. A child that can run, or waits for a CPU, stops that.
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <poll.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include <atomic>
#include <filesystem>
#include <fstream>
#include <string>

#include "hang_notice.h"

namespace {

constexpr time_t seconds_per_jump = 2;
std::atomic<time_t> skipped_seconds = 0;

bool thread_is_asleep(const std::filesystem::path& thread) {
  std::string status;
  getline(std::ifstream(thread / "stat"), status);
  return status.find(") S ") != std::string::npos;
}

bool process_is_asleep(const std::string& pid) {
  std::error_code gone;
  for (std::filesystem::directory_iterator thread("/.stage/proc/" + pid + "/task", gone), end; thread != end;
       thread.increment(gone)) {
    if (!thread_is_asleep(*thread)) return false;
  }
  return !gone;
}

bool has_only_sleeping_children() {
  std::ifstream children("/.stage/proc/thread-self/children");
  bool has_children = false;
  for (std::string pid; children >> pid; has_children = true) {
    if (!process_is_asleep(pid)) return false;
  }
  return has_children;
}

}  // namespace

extern "C" {

// AddressSanitizer's allocator reads the clock while it holds a lock, so this must not call dlsym, which allocates.
int clock_gettime(clockid_t clock, timespec* out) noexcept {
  const auto result = static_cast<int>(syscall(SYS_clock_gettime, clock, out));
  if (result == 0 && clock == CLOCK_MONOTONIC) out->tv_sec += skipped_seconds;
  return result;
}

int poll(pollfd* sources, nfds_t count, int milliseconds) {
  static auto* const wait = reinterpret_cast<decltype(&poll)>(dlsym(RTLD_NEXT, "poll"));
  const int ready = wait(sources, count, milliseconds);
  if (ready != 0 || !standin::something_hangs() || !has_only_sleeping_children()) return ready;
  // A child may have spoken just before it fell asleep.
  const int ready_since = wait(sources, count, 0);
  if (ready_since == 0) skipped_seconds += seconds_per_jump;
  return ready_since;
}

}  // extern "C"
