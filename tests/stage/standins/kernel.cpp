// Preloaded into every staged process, for two answers that mounts cannot change: the kernel release, and a
// memlock limit above the one that the real kernel grants. The highest real limit then stands for the staged one.
// Nothing is really locked, and the real limit stays in force. It also blocks the file of --block. It uses libc alone.
#undef _FORTIFY_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "hang_notice.h"

// Leaves `out` alone if the file is missing.
static void read_line(const char* path, char* out, size_t size) {
  const int fd = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_CLOEXEC);
  if (fd < 0) return;
  const long length = syscall(SYS_read, fd, out, size - 1);
  out[length > 0 ? length - 1 : 0] = 0;
  syscall(SYS_close, fd);
}

static int memlock(pid_t pid, const rlimit* wanted, rlimit* old) {
  char line[64] = "0 0";
  char* rest = nullptr;
  read_line("/.stage/memlock", line, sizeof line);
  const rlim_t real = strtoull(line, &rest, 10);
  const rlim_t staged = strtoull(rest, nullptr, 10);
  const auto to_real = [&](rlim_t n) { return n > real && n <= staged ? real : n; };
  const auto to_staged = [&](rlim_t n) { return n == real ? staged : n; };
  const rlimit request = wanted ? rlimit{to_real(wanted->rlim_cur), to_real(wanted->rlim_max)} : rlimit{};
  const int result = syscall(SYS_prlimit64, pid, RLIMIT_MEMLOCK, wanted ? &request : nullptr, old);
  if (result == 0 && old) *old = {to_staged(old->rlim_cur), to_staged(old->rlim_max)};
  return result;
}

static const char* redirect(const char* path) {
  const char* tail = path ? strstr(path, "self/limits") : nullptr;
  rlimit real;
  rlimit staged;
  if (!tail || syscall(SYS_prlimit64, 0, RLIMIT_MEMLOCK, nullptr, &real) || memlock(0, nullptr, &staged)) return path;
  return real.rlim_cur == staged.rlim_cur ? path : "/.stage/limits";
}

// Exports `function` under a libc name and its large-file twin, whatever the headers declare for those.
#define REPLACES(name, function)                                                \
  extern "C" void as_##name() __asm__(#name) __attribute__((alias(#function))); \
  extern "C" void as_##name##64() __asm__(#name "64") __attribute__((alias(#function)))

extern "C" {

// AddressSanitizer refuses to start behind a preloaded library, and a program may clear ASAN_OPTIONS.
const char* __asan_default_options() { return "verify_asan_link_order=0"; }

int uname(utsname* out) noexcept {
  const int result = syscall(SYS_uname, out);
  if (result == 0) read_line("/proc/sys/kernel/osrelease", out->release, sizeof out->release);
  return result;
}

static int staged_prlimit(pid_t pid, int resource, const rlimit* wanted, rlimit* old) {
  return resource == RLIMIT_MEMLOCK ? memlock(pid, wanted, old) : syscall(SYS_prlimit64, pid, resource, wanted, old);
}
static int staged_getrlimit(int resource, rlimit* old) { return staged_prlimit(0, resource, nullptr, old); }
static int staged_setrlimit(int resource, const rlimit* wanted) { return staged_prlimit(0, resource, wanted, nullptr); }
static int staged_openat(int at, const char* path, int flags, mode_t mode) {
  char blocked[256] = "";
  read_line("/.stage/block", blocked, sizeof blocked);
  if (blocked[0] && strcmp(path, blocked) == 0) {
    standin::give_notice_of_hang();
    sleep(600);
  }
  const char* counter_delay = getenv("STAGE_COUNTER_MICROSECONDS");
  if (counter_delay && strstr(path, "/counters/")) usleep(strtoul(counter_delay, nullptr, 10));
  return syscall(SYS_openat, at, redirect(path), flags, mode);
}
static int staged_open(const char* path, int flags, mode_t mode) { return staged_openat(AT_FDCWD, path, flags, mode); }
static FILE* staged_fopen(const char* path, const char* mode) {
  return reinterpret_cast<decltype(&fopen)>(dlsym(RTLD_NEXT, "fopen"))(redirect(path), mode);
}

}  // extern "C"

REPLACES(prlimit, staged_prlimit);
REPLACES(getrlimit, staged_getrlimit);
REPLACES(setrlimit, staged_setrlimit);
REPLACES(openat, staged_openat);
REPLACES(open, staged_open);
REPLACES(fopen, staged_fopen);
