#include "os/workers/channel.hpp"

#include <csignal>
#include <thread>

#include "base/sizes.hpp"

namespace gdr {
namespace {

// A signal handler may not allocate, so each thread's messages are made beforehand.
struct CrashMessages {
  std::string in_call;
  std::string between_calls;
};

// The signal handler reads these. The threads that a driver starts keep the initial values.
int crash_socket = -1;
std::array<CrashMessages, 256> crash_messages;  // by thread
thread_local std::uint8_t thread_number = 0;
thread_local bool between_calls = false;

void prepare_crash_messages(std::uint8_t thread) {
  CrashMessages& messages = crash_messages.at(thread);
  if (!messages.in_call.empty()) return;
  append_message(messages.in_call, {.type = WorkerMessage::Type::crashed_in_call, .thread = thread});
  append_message(messages.between_calls, {.type = WorkerMessage::Type::crashed_between_calls, .thread = thread});
}

void report_crash(int signal) {
  const CrashMessages& messages = crash_messages[thread_number];
  write_all(crash_socket, between_calls ? messages.between_calls : messages.in_call);
  (void)raise(signal);
}

}  // namespace

// A worker exits where it cannot reach its parent.
void Channel::send(WorkerMessage message) {
  message.thread = thread_number;
  const std::scoped_lock lock(sending_);
  append_message(unsent_, std::move(message));
  if (!write_all(socket_.get(), unsent_)) _exit(1);
  unsent_.clear();
}

void Channel::announce(const std::string& call, const std::string& nic) {
  send({.type = WorkerMessage::Type::call, .key = call, .value = nic});
  between_calls = false;
}

void Channel::announce_question(Kind kind, const std::string& key) {
  send({.type = WorkerMessage::Type::question, .kind = kind, .key = key});
  between_calls = false;
}

void Channel::announce_idle() { send({.type = WorkerMessage::Type::idle}); }

void Channel::note_return() { between_calls = true; }

void Channel::record_later(Kind kind, const std::string& key, const Answer& answer) {
  WorkerMessage message{.type = WorkerMessage::Type::answer, .kind = kind, .key = key, .value = answer.value_or("")};
  if (!answer.known()) message.gap = answer.gap();
  const std::scoped_lock lock(sending_);
  append_message(unsent_, std::move(message));
}

void Channel::record_text(const TrialKey& key, const std::string& text) {
  send({.type = WorkerMessage::Type::answer, .kind = Kind::trial, .key = key.text(), .value = text});
}

void Channel::tell(const std::string& text) { send({.type = WorkerMessage::Type::tells, .key = text}); }

std::string Channel::await() {
  send({.type = WorkerMessage::Type::awaits_reply});
  const auto lacks_line = [&](std::string_view piece) { return !contains(unread_.append(piece), "\n"); };
  if (!contains(unread_, "\n")) read_all(socket_.get(), 4 * KiB, lacks_line);
  const std::size_t end = unread_.find('\n');
  if (end == std::string::npos) _exit(1);
  std::string line = unread_.substr(0, end);
  unread_.erase(0, end + 1);
  return line;
}

Release Channel::take_turn() {
  announce("the wait for other pairs to be timed");
  send({.type = WorkerMessage::Type::wants_turn});
  await();
  return Release([this] { send({.type = WorkerMessage::Type::ends_turn}); });
}

void Channel::side_by_side(const std::vector<Task>& tasks) {
  if (tasks.empty()) return;
  const auto run = [&](std::size_t index) {
    thread_number = static_cast<std::uint8_t>(index);
    prepare_crash_messages(thread_number);
    run_or_give_up(tasks[index]);
    announce_idle();
  };
  std::vector<std::thread> threads;
  run_or_give_up([&] {
    for (std::size_t index = 1; index < tasks.size(); ++index) threads.emplace_back(run, index);
  });
  run(0);
  for (std::thread& thread : threads) thread.join();
}

void Channel::run_or_give_up(const Task& task) {
  try {
    task();
  } catch (const std::exception& error) {
    give_up(error.what());
  } catch (...) {
    give_up("an unexpected exception");
  }
}

void Channel::give_up(const std::string& reason) {
  send({.type = WorkerMessage::Type::gave_up, .key = reason});
  _exit(1);
}

void Channel::report_crashes() {
  crash_socket = socket_.get();
  prepare_crash_messages(0);
  struct sigaction action{};
  action.sa_handler = report_crash;
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_NODEFER);
  for (const int signal : {SIGSEGV, SIGBUS, SIGABRT, SIGFPE, SIGILL}) sigaction(signal, &action, nullptr);
}

void Channel::finish() { send({.type = WorkerMessage::Type::finished}); }

}  // namespace gdr
