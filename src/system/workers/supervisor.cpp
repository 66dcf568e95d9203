#include "system/workers/supervisor.hpp"
#include "gdr/base/errno_names.hpp"
#include "gdr/base/sizes.hpp"

#include <poll.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <csignal>
#include <cstring>

namespace gdr {
namespace {

using Reason = Interruption::Reason;

std::string describe(Kind kind, const std::string& key) {
  return key.starts_with('/') ? "reading " + key : say("looking up the {} {}", name_of(kind), key);
}

}  // namespace

// The time limit covers killing, reaping and the report, so workers stop two spells of grace before it.
Supervisor::Supervisor(Recording& recording, const Examination& examination)
    : recording_(recording),
      examination_(examination),
      grace_(std::min(0.25, examination.policy.timeout / 8)),
      deadline_(examination.start +
                std::chrono::duration_cast<Clock::duration>(Seconds(examination.policy.timeout) - 2 * grace_)) {
  sigset_t child;
  sigemptyset(&child);
  sigaddset(&child, SIGCHLD);
  sigprocmask(SIG_BLOCK, &child, nullptr);
  unblock_ = Release([child] { sigprocmask(SIG_UNBLOCK, &child, nullptr); });
  child_signals_ = Fd(signalfd(-1, &child, SFD_NONBLOCK | SFD_CLOEXEC));
}

// The parent has no threads and has loaded no driver, so a plain fork will do.
Supervisor::Id Supervisor::start(Job job) {
  std::array ends{-1, -1};
  const bool connected = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) == 0;
  Fd ours(ends[0]);
  const Fd theirs(ends[1]);
  const pid_t parent = getpid(), id = connected ? fork() : -1;
  if (id == 0) run_worker(job, theirs.get(), parent);
  if (id < 0)
    note({.reason = Reason::crash,
          .gpu = job.gpu,
          .call = "fork",
          .detail = errno_text(errno),
          .essential = job.essential});
  workers_.push_back(
      {.job = std::move(job), .id = id, .socket = std::move(ours), .call = "its start", .call_began = Clock::now()});
  return id;
}

void Supervisor::reply(Id id, const std::string& line) {
  const auto worker = std::ranges::find(workers_, id, &Worker::id);
  const std::string bytes = line + "\n";
  if (worker != workers_.end()) send(worker->socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
}

void Supervisor::note(const Interruption& interruption) {
  recording_.answers[{Kind::trial, trial_key::interruption(++interruptions_)}] = encode(interruption);
}

void Supervisor::pass_turn(Id from) {
  const bool had_it = !turns_.empty() && turns_.front() == from;
  std::erase(turns_, from);
  if (had_it && !turns_.empty()) reply(turns_.front(), "");
}

void Supervisor::handle(Worker& worker, Message& message) {
  switch (message.type) {
    case Message::Type::call:
      worker.call = message.key;
      worker.nic = message.answer.value_or("");
      worker.call_began = Clock::now();
      break;
    case Message::Type::question:
      worker.call = describe(message.kind, message.key);
      worker.ending.open_question = {message.kind, message.key};
      worker.call_began = Clock::now();
      break;
    case Message::Type::answer:
      recording_.answers[{message.kind, std::move(message.key)}] = std::move(message.answer);
      worker.ending.open_question.reset();
      break;
    case Message::Type::wants_turn:
      turns_.push_back(worker.id);
      if (turns_.size() == 1) reply(worker.id, "");
      break;
    case Message::Type::ends_turn: pass_turn(worker.id); break;
    case Message::Type::finished:
      worker.call = "its exit";
      worker.ending.finished = true;
      break;
  }
}

void Supervisor::receive(Worker& worker) {
  std::array<char, 64 * KiB> piece;  // NOLINT(*-member-init): recv fills it
  ssize_t count = 0;
  do {
    count = recv(worker.socket.get(), piece.data(), piece.size(), MSG_DONTWAIT);
    if (count > 0) worker.unread.append(piece.data(), static_cast<std::size_t>(count));
  } while (count == std::ssize(piece) && time_left() > -grace_);
  if (count == 0 || (count < 0 && errno == ECONNRESET)) worker.socket = Fd();
  std::string_view bytes = worker.unread;
  try {
    while (auto message = take_message(bytes)) handle(worker, *message);
    worker.unread.erase(0, worker.unread.size() - bytes.size());
  } catch (const std::invalid_argument& error) {
    worker.unread.clear();
    worker.socket = Fd();
    interrupt(worker, Reason::crash, error.what());
    kill(worker.id, SIGKILL);
  }
}

// The open question gets a gap for an answer, so that the next worker does not ask it again.
void Supervisor::interrupt(Worker& worker, Reason reason, const std::string& detail) {
  worker.killed = Clock::now();
  note({reason, worker.job.gpu, worker.nic, worker.call, detail, worker.job.essential});
  if (worker.ending.open_question) {
    recording_.answers[*worker.ending.open_question] = reason == Reason::timeout ? Gap::timed_out : Gap::malformed;
  }
}

void Supervisor::kill_if_late(Worker& worker) {
  const Seconds waited = Clock::now() - worker.call_began;
  if (worker.killed || (time_left() > Seconds(0) && waited < worker.job.patience.value_or(Seconds::max()))) return;
  interrupt(worker, Reason::timeout, say("no answer after {:.1f} s", waited.count()));
  worker.socket = Fd();
  kill(worker.id, SIGKILL);
}

// A worker counts as ended once it is reaped, for only then has the driver taken back its GPU memory.
bool Supervisor::has_ended(Worker& worker) {
  if (worker.id < 0) return true;
  int status = 0;
  const bool reaped = waitpid(worker.id, &status, WNOHANG) != 0;
  if (worker.socket) receive(worker);
  if (!reaped) {
    kill_if_late(worker);
    worker.ending.abandoned = worker.killed && Clock::now() - *worker.killed > grace_;
    return worker.ending.abandoned;
  }
  if (!worker.ending.finished && !worker.killed) {
    interrupt(worker, Reason::crash,
              WIFSIGNALED(status) ? say("signal {} ({})", WTERMSIG(status), strsignal(WTERMSIG(status)))
                                  : say("exit status {}", WEXITSTATUS(status)));
  }
  return true;
}

void Supervisor::wait_for_news(bool briefly) {
  std::vector<pollfd> sources{{child_signals_.get(), POLLIN, 0}};
  bool streaming = false;
  for (const Worker& worker : workers_) {
    // Waking for each of thousands of files would cost more than reading them, so those are collected by the clock.
    const bool streams = worker.ending.open_question && Clock::now() - worker.call_began < std::chrono::milliseconds(1);
    if (!streams) sources.push_back({worker.socket.get(), POLLIN, 0});
    streaming = streaming || streams;
  }
  poll(sources.data(), sources.size(), streaming ? 1 : briefly ? 5 : 25);
  signalfd_siginfo signal{};
  if (sources[0].revents != 0 && read(child_signals_.get(), &signal, sizeof signal) < 0) child_signals_ = Fd();
}

void Supervisor::run(const std::function<bool()>& waiting) {
  for (bool more = waiting(); more || !workers_.empty(); more = waiting()) {
    wait_for_news(more);
    for (auto worker = workers_.begin(); worker != workers_.end();) {
      if (!has_ended(*worker)) {
        ++worker;
        continue;
      }
      pass_turn(worker->id);
      if (worker->job.on_end) worker->job.on_end(worker->ending);
      worker = workers_.erase(worker);
    }
    if (!examination_.progress) continue;
    const auto slowest = std::ranges::min_element(workers_, {}, &Worker::call_began);
    examination_.progress(slowest == workers_.end()
                              ? "another run's lock"
                              : std::string(trim(say("{} {} {}", slowest->call, slowest->job.gpu, slowest->nic))));
  }
}

}  // namespace gdr
