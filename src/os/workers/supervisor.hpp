#pragma once

#include <poll.h>

#include <deque>
#include <list>

#include "checks/proof/trials.hpp"
#include "os/workers/worker.hpp"

namespace gdr {

struct Ending {
  bool finished = false;                             // the job's body returned
  bool abandoned = false;                            // the worker was killed and did not die
  std::optional<Recording::Question> open_question;  // what it was answering when it was interrupted
  std::optional<Interruption> interruption;          // the first that was noted for it
};

// Runs workers under one deadline, and files what they report in the recording. It calls nothing back: the caller
// starts jobs, calls `wait` in a loop, and asks which of them have ended.
class Supervisor {
 public:
  using Id = std::size_t;

  Supervisor(Recording& recording, const Examination& examination);

  // A worker that cannot be started is noted as an interruption, and has ended at once.
  Id start(Job job);
  // Sends a line for the worker's Channel::await. It is dropped if the worker has ended.
  void reply(Id id, const std::string& line);
  // Waits some milliseconds at most. Takes in what has come, kills workers that are late, reaps those that have ended.
  // It also wakes for the caller's own descriptors.
  void wait(const std::vector<pollfd>& also = {});
  // What the worker has told with Channel::tell since the last call, oldest first.
  Strings take_told(Id id);
  // Kills a worker that is no longer needed, and notes no interruption.
  void stop(Id id);
  // Stops every worker, and waits until all have ended.
  void stop_all();
  // Null while the worker runs.
  const Ending* ending(Id id) const;
  bool has_workers() const { return !workers_.empty(); }

  void note(const Interruption& interruption);
  Seconds time_left() const { return deadline_ - Clock::now(); }
  Seconds share_of_timeout(double share) const { return Seconds(examination_.policy.timeout * share); }

 private:
  struct Call {
    std::string name;
    std::string nic;
    Clock::time_point began = Clock::now();
    bool awaits_reply = false;
  };

  struct Worker {
    Worker(Id number, Job work, pid_t pid, Fd line)
        : id(number), job(std::move(work)), process(pid), socket(std::move(line)) {}

    // The call that has been under way for longest.
    Call oldest_call() const;

    Id id;
    Job job;
    Child process;
    Fd socket;
    std::string unread;
    std::map<int, Call> calls{{0, {"the start of a worker"}}};  // by thread; an idle thread has none
    bool has_announced = false;
    std::optional<WorkerMessage> crash;
    std::optional<Clock::time_point> killed;
    Ending ending;
  };

  void sleep_until_news(const std::vector<pollfd>& also);
  void receive(Worker& worker);
  void handle(Worker& worker, WorkerMessage& message);
  void interrupt(Worker& worker, Interruption::Reason reason, const Call& call, const std::string& detail);
  static void kill(Worker& worker);
  void kill_if_late(Worker& worker);
  void explain_death(Worker& worker);
  bool has_ended(Worker& worker);
  void pass_turn(Id from);
  void show_progress() const;

  Recording& recording_;
  const Examination& examination_;
  Seconds grace_;
  Clock::time_point deadline_;
  Fd child_signals_;
  Release unblock_;
  std::list<Worker> workers_;
  std::map<Id, Ending> endings_;
  std::map<Id, Strings> told_;
  std::deque<Id> turns_;  // the first has the turn
  Id last_id_ = 0;
  std::size_t interruptions_ = 0;
};

// Runs one job to its end. Returns the first thing that it told, or else a gap whose source says what interrupted it.
Observed<std::string> ask_worker(const Examination& examination, Job job);

}  // namespace gdr
