#include <fcntl.h>

#include <climits>
#include <csignal>
#include <ctime>

#include "base/quoting.hpp"
#include "os/handles.hpp"
#include "os/system.hpp"

namespace gdr {
namespace {

// What the watchdog's signal handler prints and exits with.
std::array<char, 512> last_words;
std::size_t last_words_size = 0;
int last_status = 0;

void expire(int /*signal*/) {
  [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, last_words.data(), last_words_size);
  _exit(last_status);
}

// What normalise_process changed.
struct InheritedState {
  std::vector<int> closed_descriptors;
  std::map<int, void (*)(int)> signal_actions;
  sigset_t blocked_signals{};
};
InheritedState inherited_state;

timespec as_timespec(Seconds span) {
  const auto whole = std::chrono::floor<std::chrono::seconds>(span);
  return {.tv_sec = whole.count(), .tv_nsec = std::chrono::floor<std::chrono::nanoseconds>(span - whole).count()};
}

}  // namespace

std::string own_host_name() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

void normalise_process() {
  // Or the next file that is opened would become standard output.
  for (const int fd : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(fd, F_GETFD) < 0) inherited_state.closed_descriptors.push_back(open("/dev/null", O_RDWR));
  }
  inherited_state.signal_actions[SIGCHLD] = std::signal(SIGCHLD, SIG_DFL);
  // A closed pipe or a full quota should make write fail, so that it gets our exit status.
  for (const int signal : {SIGPIPE, SIGXFSZ}) inherited_state.signal_actions[signal] = std::signal(signal, SIG_IGN);
  const sigset_t none = signal_set({});
  sigprocmask(SIG_SETMASK, &none, &inherited_state.blocked_signals);
}

void restore_inherited_state() {
  for (const int fd : inherited_state.closed_descriptors) close(fd);
  for (const auto& [signal, action] : inherited_state.signal_actions) (void)std::signal(signal, action);
  sigprocmask(SIG_SETMASK, &inherited_state.blocked_signals, nullptr);
}

// A read from a dead NFS server wakes for no signal but a fatal one, so SIGKILL follows the alarm.
Watchdog::Watchdog(Seconds limit, int status, const std::string& message) {
  last_words_size = say("gdr-doctor: {}\n", printable(message)).copy(last_words.data(), last_words.size());
  last_status = status;
  (void)std::signal(SIGALRM, expire);
  for (const auto& [signal, delay] : {std::pair{SIGALRM, limit}, {SIGKILL, limit + Seconds(0.25)}}) {
    sigevent event{};
    event.sigev_notify = SIGEV_SIGNAL;
    event.sigev_signo = signal;
    const itimerspec when{.it_value = as_timespec(delay)};
    timer_t timer = nullptr;
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0) continue;
    timers_.push_back(timer);
    (void)timer_settime(timer, 0, &when, nullptr);
  }
}

Watchdog::~Watchdog() {
  for (timer_t timer : timers_) (void)timer_delete(timer);
}

}  // namespace gdr
