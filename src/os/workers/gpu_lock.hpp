#pragma once

#include <string>

#include "os/handles.hpp"
#include "os/system.hpp"
#include "os/workers/supervisor.hpp"

namespace gdr {

// One probe per GPU at a time, across runs. It is two locks on one file: the run holds the first, and its workers
// inherit the second. So the second without the first is an orphan: a worker that outlived its run, stuck in the
// driver.
class GpuLock {
 public:
  enum class State { acquired, held_by_run, held_by_orphan };

  // Where the file cannot be written, there is no lock and it is always acquired.
  explicit GpuLock(const std::string& pci, const std::string& folder = "/run/gdr-doctor");

  // Never waits.
  State try_acquire();
  // The descriptor for Job::lock.
  int for_workers() const { return workers_.get(); }
  // Notes the time in the file, unless an earlier run has.
  void mark_orphaned();
  Seconds orphan_age() const;
  const std::string& path() const { return path_; }

 private:
  bool set_run_lock(short type);

  std::string path_;
  Fd run_;
  Fd workers_;
};

// The wait for one GPU's lock. It ends in time for a probe to run, or with an interruption that says who holds it.
class LockWait {
 public:
  enum class Result { acquired, waiting, given_up };

  LockWait(GpuLock& lock, std::string pci) : lock_(lock), pci_(std::move(pci)) {}

  // Never blocks; call it again while it says `waiting`.
  Result poll(Supervisor& supervisor);

 private:
  GpuLock& lock_;
  std::string pci_;
  std::optional<Clock::time_point> orphan_seen_;
};

}  // namespace gdr
