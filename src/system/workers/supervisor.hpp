#pragma once

#include <deque>
#include <list>

#include "gdr/model/trials.hpp"
#include "system/workers/worker.hpp"

namespace gdr {

// Runs workers under one deadline, in one poll loop, and files what they report in the recording.
class Supervisor {
 public:
  using Id = pid_t;

  Supervisor(Recording& recording, const Examination& examination);

  Id start(Job job);
  void reply(Id id, const std::string& line);
  // Until every worker has ended and `waiting` returns false. It is asked every few milliseconds while it says true.
  void run(const std::function<bool()>& waiting);

  void note(const Interruption& interruption);
  Seconds time_left() const { return deadline_ - Clock::now(); }

 private:
  struct Worker {
    Job job;
    Id id = 0;
    Fd socket;
    std::string unread, call, nic;
    Clock::time_point call_began;
    std::optional<Clock::time_point> killed;
    Ending ending;
  };

  void receive(Worker& worker);
  void handle(Worker& worker, Message& message);
  void interrupt(Worker& worker, Interruption::Reason reason, const std::string& detail);
  void kill_if_late(Worker& worker);
  bool has_ended(Worker& worker);
  void pass_turn(Id from);
  void wait_for_news(bool briefly);

  Recording& recording_;
  const Examination& examination_;
  Seconds grace_;
  Clock::time_point deadline_;
  Fd child_signals_;
  Release unblock_;
  std::list<Worker> workers_;
  std::deque<Id> turns_;  // the first has it
  std::size_t interruptions_ = 0;
};

}  // namespace gdr
