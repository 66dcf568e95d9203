#pragma once

#include <list>
#include <set>

#include "checks/job/observed.hpp"
#include "os/handles.hpp"

namespace gdr {

// Receives each watched process's table, and reads the tables. It never writes to the job or makes it wait.
class Inbox {
 public:
  // Listens on an abstract socket. Check `channel` before use.
  Inbox();

  // The value for the watcher's variable. Empty where no socket could be made.
  const std::string& channel() const { return channel_; }
  // Readable when `receive` has something to take.
  std::vector<int> descriptors() const;
  void receive();
  bool has_heard_of(int pid) const { return heard_of_.contains(pid); }
  // The processes that the watcher started again without itself.
  const std::set<int>& left_by_watcher() const { return left_by_watcher_; }

  // It changes whenever a process has joined, or has made a kind of call that is new to it.
  std::uint64_t revision() const;
  std::vector<ObservedProcess> processes() const;
  // Reads the tables of the processes that have ended for the last time, and frees them.
  void retire_ended_processes();

 private:
  struct OpenTable {
    int pid;
    Fd file;
  };

  bool take_table(const Fd& connection);

  std::string channel_;
  Fd listener_;
  std::list<Fd> connections_;  // whose table has not come yet
  std::list<OpenTable> tables_;
  std::set<int> heard_of_;
  std::set<int> left_by_watcher_;
  std::vector<ObservedProcess> ended_;
  std::uint64_t ended_revision_ = 0;
};

}  // namespace gdr
