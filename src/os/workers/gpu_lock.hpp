#pragma once

#include <string>

#include "os/handles.hpp"
#include "os/system.hpp"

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
  void clear_mark();

  std::string path_;
  Fd run_;
  Fd workers_;
};

}  // namespace gdr
