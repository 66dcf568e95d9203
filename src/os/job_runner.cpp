#include "os/job_runner.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

#include "base/algorithms.hpp"
#include "os/system.hpp"

namespace gdr {
namespace {

sigset_t all_signals() {
  sigset_t all;
  sigfillset(&all);
  return all;
}

std::vector<char*> as_c_strings(const Strings& words) {
  std::vector<char*> pointers = collect(words, [](const std::string& word) { return const_cast<char*>(word.c_str()); });
  pointers.push_back(nullptr);
  return pointers;
}

// Whoever is at the other end of a pipe must see it close when the job closes it.
void let_go_of(int descriptor) {
  const Fd nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  if (nothing) dup2(nothing.get(), descriptor);
}

// Takes the signal's default action. That does nothing to the first process of a container.
void suffer(int signal) {
  (void)std::signal(signal, SIG_DFL);
  const sigset_t one = signal_set({signal});
  (void)raise(signal);
  sigprocmask(SIG_UNBLOCK, &one, nullptr);
  sigprocmask(SIG_BLOCK, &one, nullptr);
}

[[noreturn]] void end_as(int status) {
  if (WIFEXITED(status)) _exit(WEXITSTATUS(status));
  prctl(PR_SET_DUMPABLE, 0);  // a core file of this process could replace the job's
  suffer(WTERMSIG(status));
  _exit(128 + WTERMSIG(status));
}

// Answers, for each signal that it is asked about, whether it has received it.
[[noreturn]] void bear_witness(int socket) {
  // A scheduler signals the processes of a job one after another.
  constexpr timespec spread{.tv_nsec = 50'000'000};
  prctl(PR_SET_NAME, "signal-witness");  // so that a signal to all that are named gdr-doctor is passed on
  for (const int descriptor : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) let_go_of(descriptor);
  for (char signal = 0; read(socket, &signal, 1) == 1;) {
    const sigset_t one = signal_set({signal});
    const char received = sigtimedwait(&one, nullptr, &spread) == signal ? 1 : 0;
    send(socket, &received, 1, MSG_NOSIGNAL);
  }
  _exit(0);
}

void ignore_signals_meant_for_job() {
  setsid();
  for (const int signal : {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1, SIGUSR2, SIGTSTP, SIGXCPU})
    (void)std::signal(signal, SIG_IGN);
  const sigset_t all = all_signals();
  sigprocmask(SIG_UNBLOCK, &all, nullptr);
}

}  // namespace

JobRunner::JobRunner(const Strings& command, const Environment& environment) {
  const sigset_t all = all_signals();
  sigprocmask(SIG_BLOCK, &all, nullptr);
  const std::vector<char*> arguments = as_c_strings(command);
  const std::vector<char*> variables = as_c_strings(environment.entries);
  auto [outcome, childs_end] = connected_sockets();
  job_ = fork();
  if (job_ == 0) {
    restore_inherited_state();
    execvpe(arguments[0], arguments.data(), variables.data());
    const int error = errno;
    send(childs_end.get(), &error, sizeof error, MSG_NOSIGNAL);
    _exit(error == ENOENT ? 127 : 126);
  }
  int error = job_ < 0 ? errno : 0;
  childs_end = Fd();
  if (error != 0 || read(outcome.get(), &error, sizeof error) == sizeof error) {
    print_aside(say("cannot run {}: {}", command.front(), std::strerror(error)));
    _exit(error == ENOENT ? 127 : 126);
  }
  let_go_of(STDIN_FILENO);
}

void JobRunner::start_companion(bool shares_output, const std::function<void(int job_ended)>& body) {
  auto [job_ended, job_running] = connected_sockets();
  companion_ = job_ended ? fork() : -1;
  if (companion_ < 0) print_aside(say("the job runs on without a report: {}", std::strerror(errno)));
  if (companion_ != 0) {
    job_running_ = std::move(job_running);
    return;
  }
  job_running = Fd();
  if (!shares_output) dup2(STDERR_FILENO, STDOUT_FILENO);
  ignore_signals_meant_for_job();
  try {
    body(job_ended.get());
  } catch (const std::exception& error) {
    print_aside(error.what());
  }
  _exit(0);
}

// A terminal or a scheduler signals every process of the job, and passing that on would deliver it twice. The sender
// cannot be asked what it did, so an idle child shows whether the signal went to more than this process.
void JobRunner::start_witness() {
  auto [own_end, witness_end] = connected_sockets();
  witness_ = own_end ? fork() : -1;
  if (witness_ == 0) {
    own_end = Fd();
    job_running_ = Fd();
    bear_witness(witness_end.get());
  }
  witness_socket_ = std::move(own_end);
}

bool JobRunner::job_got_it_too(int signal) const {
  constexpr int longest_wait_ms = 2000;
  if (!witness_socket_) return false;
  char answer = 0;
  while (recv(witness_socket_.get(), &answer, 1, MSG_DONTWAIT) == 1) continue;  // one that came too late
  const char question = static_cast<char>(signal);
  if (send(witness_socket_.get(), &question, 1, MSG_NOSIGNAL) != 1) return false;
  pollfd awaited{.fd = witness_socket_.get(), .events = POLLIN};
  const bool went_to_all = poll(&awaited, 1, longest_wait_ms) == 1 && read(awaited.fd, &answer, 1) == 1 && answer == 1;
  return went_to_all && getpgid(job_) == getpgrp();
}

// As the first process of a container, this one also inherits the job's orphans.
void JobRunner::reap_children() {
  int status = 0;
  for (int child = 0; (child = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
    const bool has_ended = WIFEXITED(status) || WIFSIGNALED(status);
    if (child == job_) job_is_stopped_ = WIFSTOPPED(status);
    if (child == job_ && has_ended) job_status_ = status;
    if (child == companion_ && has_ended) companion_ = 0;
    if (child == witness_ && has_ended) witness_ = 0;
  }
}

// It stops only where it was asked to and the job has stopped, so that a debugger's stop of the job goes unnoticed.
void JobRunner::wait_for_job() {
  const sigset_t all = all_signals();
  int asked_to_stop = 0;
  while (!job_status_) {
    const int signal = sigwaitinfo(&all, nullptr);
    if (signal > 0 && signal != SIGCHLD && !job_got_it_too(signal)) kill(job_, signal);
    if (signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU) asked_to_stop = signal;
    if (signal == SIGCONT) asked_to_stop = 0;
    reap_children();
    if (job_is_stopped_ && asked_to_stop != 0) suffer(std::exchange(asked_to_stop, 0));
  }
}

void JobRunner::wait_for_companion(Seconds patience) {
  const Clock::time_point start = Clock::now();
  const sigset_t child_ended = signal_set({SIGCHLD});
  constexpr timespec interval{.tv_nsec = 100'000'000};
  for (reap_children(); companion_ > 0 && Clock::now() - start < patience; reap_children())
    sigtimedwait(&child_ended, nullptr, &interval);
  if (companion_ > 0) kill(companion_, SIGKILL);
}

void JobRunner::finish(Seconds patience) {
  let_go_of(STDOUT_FILENO);
  start_witness();
  wait_for_job();
  job_running_ = Fd();
  if (witness_ > 0) kill(witness_, SIGKILL);
  wait_for_companion(patience);
  end_as(job_status_.value_or(0));
}

}  // namespace gdr
