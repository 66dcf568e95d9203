#include "os/workers/supervisor.hpp"

#include <sys/signalfd.h>
#include <sys/socket.h>

#include <csignal>

#include "base/errno_names.hpp"
#include "base/sizes.hpp"

namespace gdr {
namespace {

using Reason = Interruption::Reason;

std::string describe_question(Kind kind, const std::string& key) {
  return key.starts_with('/') ? "reading " + key : say("looking up the {} {}", name_of(kind), key);
}

}  // namespace

// The time limit covers killing, reaping and the report, so workers are stopped twice `grace_` before it.
Supervisor::Supervisor(Recording& recording, const Examination& examination)
    : recording_(recording),
      examination_(examination),
      grace_(std::min(0.25, examination.policy.timeout / 8)),
      deadline_(examination.start +
                std::chrono::duration_cast<Clock::duration>(Seconds(examination.policy.timeout) - 2 * grace_)) {
  const sigset_t child = signal_set({SIGCHLD});
  sigprocmask(SIG_BLOCK, &child, nullptr);
  unblock_ = Release([child] { sigprocmask(SIG_UNBLOCK, &child, nullptr); });
  child_signals_ = Fd(signalfd(-1, &child, SFD_NONBLOCK | SFD_CLOEXEC));
}

// The parent has no threads and has loaded no driver, so a plain fork will do.
Supervisor::Id Supervisor::start(Job job) {
  const Id id = ++last_id_;
  auto [ours, theirs] = connected_sockets();
  const pid_t parent = getpid();
  const pid_t pid = ours ? fork() : -1;
  const int error = errno;
  if (pid == 0) run_worker(job, theirs.get(), parent);
  if (pid > 0) {
    workers_.emplace_back(id, std::move(job), pid, std::move(ours));
    return id;
  }
  const Interruption failure{.reason = Reason::own_failure,
                             .gpu = job.gpu,
                             .call = ours ? "fork" : "socketpair",
                             .detail = errno_text(error),
                             .decides_verdict = job.decides_verdict};
  note(failure);
  endings_[id] = {.interruption = failure};
  return id;
}

void Supervisor::reply(Id id, const std::string& line) {
  const auto worker = std::ranges::find(workers_, id, &Worker::id);
  const std::string bytes = line + "\n";
  if (worker != workers_.end()) send(worker->socket.get(), bytes.data(), bytes.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
}

void Supervisor::wait(const std::vector<pollfd>& also) {
  sleep_until_news(also);
  for (auto worker = workers_.begin(); worker != workers_.end();) {
    if (!has_ended(*worker)) {
      ++worker;
      continue;
    }
    pass_turn(worker->id);
    endings_[worker->id] = worker->ending;
    worker = workers_.erase(worker);
  }
  show_progress();
}

Strings Supervisor::take_told(Id id) { return std::exchange(told_[id], {}); }

void Supervisor::stop(Id id) {
  const auto worker = std::ranges::find(workers_, id, &Worker::id);
  if (worker != workers_.end() && !worker->killed) kill(*worker);
}

void Supervisor::stop_all() {
  for (const Worker& worker : workers_) stop(worker.id);
  while (has_workers()) wait();
}

const Ending* Supervisor::ending(Id id) const {
  const auto found = endings_.find(id);
  return found == endings_.end() ? nullptr : &found->second;
}

void Supervisor::note(const Interruption& interruption) {
  const TrialKey key{.step = Step::interruption, .name = say("{:04}", ++interruptions_)};
  recording_.answers[{Kind::trial, key.text()}] = encode(interruption);
}

Supervisor::Call Supervisor::Worker::oldest_call() const {
  const auto oldest = std::ranges::min_element(calls, {}, [](const auto& entry) { return entry.second.began; });
  return oldest == calls.end() ? Call{"a worker's own work"} : oldest->second;
}

void Supervisor::sleep_until_news(const std::vector<pollfd>& also) {
  using std::chrono::milliseconds;
  milliseconds longest(5);
  std::vector<pollfd> sources{{.fd = child_signals_.get(), .events = POLLIN}};
  for (const Worker& worker : workers_) {
    // Waking for each of thousands of files would cost more than reading them, so those are collected by the clock.
    const bool streams = worker.ending.open_question && Clock::now() - worker.oldest_call().began < milliseconds(1);
    if (streams) {
      longest = milliseconds(1);
    } else {
      sources.push_back({.fd = worker.socket.get(), .events = POLLIN});
    }
  }
  append(sources, also);
  poll(sources.data(), sources.size(), static_cast<int>(longest.count()));
  signalfd_siginfo signal{};
  if (sources[0].revents != 0 && read(child_signals_.get(), &signal, sizeof signal) < 0) child_signals_ = Fd();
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
    interrupt(worker, Reason::own_failure, worker.oldest_call(), error.what());
  }
}

void Supervisor::handle(Worker& worker, WorkerMessage& message) {
  using Type = WorkerMessage::Type;
  if (message.type == Type::call || message.type == Type::question) worker.has_announced = true;
  switch (message.type) {
    case Type::call: worker.calls[message.thread] = {message.key, message.value}; break;
    case Type::question:
      worker.calls[message.thread] = {describe_question(message.kind, message.key)};
      worker.ending.open_question = {message.kind, message.key};
      break;
    case Type::answer:
      recording_.answers[{message.kind, std::move(message.key)}] =
          message.gap ? Answer(*message.gap) : Answer(std::move(message.value));
      worker.ending.open_question.reset();
      break;
    case Type::wants_turn:
      turns_.push_back(worker.id);
      if (turns_.size() == 1) reply(worker.id, "");
      break;
    case Type::ends_turn: pass_turn(worker.id); break;
    case Type::finished:
      worker.calls = {{0, {"the exit of a worker"}}};
      worker.ending.finished = true;
      break;
    case Type::idle: worker.calls.erase(message.thread); break;
    case Type::crashed_in_call:
    case Type::crashed_between_calls:
      if (!worker.crash) worker.crash = message;
      break;
    case Type::awaits_reply:
      worker.calls.try_emplace(message.thread, Call{"the wait for the main process"}).first->second.awaits_reply = true;
      break;
    case Type::tells: told_[worker.id].push_back(std::move(message.key)); break;
    case Type::gave_up: interrupt(worker, Reason::own_failure, worker.oldest_call(), message.key); break;
  }
}

// The open question gets a gap for an answer, so that the next worker does not ask it again.
void Supervisor::interrupt(Worker& worker, Reason reason, const Call& call, const std::string& detail) {
  const Interruption interruption{.reason = reason,
                                  .gpu = worker.job.gpu,
                                  .nic = call.nic,
                                  .call = call.name,
                                  .detail = detail,
                                  .decides_verdict = worker.job.decides_verdict};
  note(interruption);
  if (!worker.ending.interruption) worker.ending.interruption = interruption;
  if (worker.ending.open_question) {
    recording_.answers[*worker.ending.open_question] = reason == Reason::timeout ? Gap::timed_out : Gap::malformed;
  }
  kill(worker);
}

void Supervisor::kill(Worker& worker) {
  worker.process.kill();
  worker.killed = Clock::now();
  worker.socket = Fd();
}

// Each thread that is inside a call is named, since several NICs may hang at once.
void Supervisor::kill_if_late(Worker& worker) {
  const Call oldest = worker.oldest_call();
  const Seconds waited_longest = Clock::now() - oldest.began;
  // To start and to exit, a worker needs a CPU, and a loaded machine may keep it waiting for one.
  const bool starts_or_exits = !worker.has_announced || worker.ending.finished;
  const bool may_lack_a_cpu = starts_or_exits && waited_longest < share_of_timeout(0.25);
  const bool call_is_late =
      worker.job.patience && !oldest.awaits_reply && !may_lack_a_cpu && waited_longest >= *worker.job.patience;
  if (worker.killed || (time_left() > Seconds(0) && !call_is_late)) return;
  if (worker.calls.empty()) worker.calls[0] = oldest;
  for (const auto& [thread, call] : worker.calls) {
    const Seconds waited = Clock::now() - call.began;
    interrupt(worker, Reason::timeout, call, say("no answer after {:.1f} s", waited.count()));
  }
}

// A worker that died before it announced anything never reached a library.
void Supervisor::explain_death(Worker& worker) {
  const auto struck = worker.crash ? worker.calls.find(worker.crash->thread) : worker.calls.end();
  const Call call = struck == worker.calls.end() ? worker.oldest_call() : struck->second;
  const bool in_our_code = worker.crash && worker.crash->type == WorkerMessage::Type::crashed_between_calls;
  const bool ours = in_our_code || !worker.has_announced || worker.process.was_stopped_from_outside();
  interrupt(worker, ours ? Reason::own_failure : Reason::crash, call, worker.process.how_it_ended());
}

// A worker counts as ended once it is reaped, for only then has the driver taken back its GPU memory.
bool Supervisor::has_ended(Worker& worker) {
  const bool reaped = worker.process.reap();
  if (worker.socket) receive(worker);
  if (reaped) {
    if (!worker.ending.finished && !worker.killed) explain_death(worker);
    return true;
  }
  kill_if_late(worker);
  worker.ending.abandoned = worker.killed && Clock::now() - *worker.killed > grace_;
  return worker.ending.abandoned;
}

void Supervisor::pass_turn(Id from) {
  const bool had_it = !turns_.empty() && turns_.front() == from;
  std::erase(turns_, from);
  if (had_it && !turns_.empty()) reply(turns_.front(), "");
}

void Supervisor::show_progress() const {
  if (!examination_.progress) return;
  const auto slowest =
      std::ranges::min_element(workers_, {}, [](const Worker& worker) { return worker.oldest_call().began; });
  if (slowest == workers_.end()) return examination_.progress("another run's lock");
  const Call call = slowest->oldest_call();
  examination_.progress(std::string(trim(say("{} {} {}", call.name, slowest->job.gpu, call.nic))));
}

Observed<std::string> ask_worker(const Examination& examination, Job job) {
  Recording unused;
  Supervisor supervisor(unused, examination);
  const Supervisor::Id id = supervisor.start(std::move(job));
  while (supervisor.has_workers()) supervisor.wait();
  const Strings told = supervisor.take_told(id);
  if (!told.empty()) return told[0];
  return {Gap::absent, supervisor.ending(id)->interruption.value_or(Interruption{}).detail};
}

}  // namespace gdr
