#pragma once

#include "gdr/model/plan.hpp"
#include "system/workers/gpu_lock.hpp"
#include "system/workers/supervisor.hpp"

namespace gdr {

// The parent's side of the live proof: for each GPU a lock, a worker for NVML and a worker for the proof.
class Prover {
 public:
  Prover(Supervisor& supervisor, Recording& recording, const Node& node, const Policy& policy,
         std::optional<Account> user);

  void start();
  // Takes the locks that have come free. Returns true while some GPU still waits for its own.
  bool poll_locks();

 private:
  struct Probe {
    const Gpu* gpu = nullptr;  // null where only NICs are probed
    std::string instance;
    std::optional<GpuLock> lock;
    std::optional<Clock::time_point> orphan_seen;
    bool waiting = false, surveyed = false, assigned = false;
    Supervisor::Id worker = 0;
    int workers_alive = 0;
  };

  void plan_probes();
  void try_lock(Probe& probe);
  void launch(Probe& probe);
  void assign_when_settled();
  Job job(std::function<void(Channel&)> body) const;
  Seconds share_of_timeout(double share) const { return Seconds(policy_.timeout * share); }

  Supervisor& supervisor_;
  Recording& recording_;
  const Node& node_;
  const Policy& policy_;
  std::optional<Account> user_;
  std::list<Probe> probes_;
  bool listing_verbs_ = false;
};

}  // namespace gdr
