#pragma once

#include <mutex>

#include "base/fields.hpp"
#include "checks/proof/trial_key.hpp"
#include "os/handles.hpp"
#include "os/workers/messages.hpp"

namespace gdr {

using Task = std::function<void()>;

// A worker's socket to its parent. Each call is announced before it is made, so that a hang or a crash can be named.
// The threads of `side_by_side` share it, and the parent follows each of them on its own.
class Channel {
 public:
  explicit Channel(Fd socket) : socket_(std::move(socket)) {}

  void announce(const std::string& call, const std::string& nic = "");
  void announce_question(Kind kind, const std::string& key);
  // This thread will wait for another, so it is not named for a hang from here on.
  void announce_idle();
  // From here to the next announcement, a crash of this thread is ours and not a library's.
  static void note_return();

  // It goes out with the next message.
  void record_later(Kind kind, const std::string& key, const Answer& answer);
  void record_text(const TrialKey& key, const std::string& text);
  template <class Record>
  void record(const TrialKey& key, const Record& result) {
    record_text(key, encode(result));
  }

  // Hands text to the parent, for Supervisor::take_told. It is not recorded.
  void tell(const std::string& text);
  // Waits for a line from the parent, which does not count against the job's patience. Only one thread may wait.
  std::string await();
  // Waits until no other worker holds the turn.
  Release take_turn();

  // Runs the first task on this thread and each other on a thread of its own, and returns when all have ended. It
  // takes at most 256 tasks and cannot be nested.
  void side_by_side(const std::vector<Task>& tasks);
  // Runs the task. An exception that leaves it is reported as a failure of our own, and ends the worker.
  void run_or_give_up(const Task& task);
  // Makes a fatal signal tell the parent which thread it struck.
  void report_crashes();
  void finish();

 private:
  void send(WorkerMessage message);
  [[noreturn]] void give_up(const std::string& reason);

  Fd socket_;
  std::mutex sending_;
  std::string unsent_;
  std::string unread_;
};

}  // namespace gdr
