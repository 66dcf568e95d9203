#pragma once

#include "checks/plan/plan.hpp"
#include "os/workers/gpu_lock.hpp"
#include "sources/live/libraries/libraries.hpp"
#include "sources/live/proof/proof_worker.hpp"

namespace gdr {

// The parent's side of the live proof. For each GPU it takes a lock, asks NVML whether the GPU is idle while the
// proof's worker starts CUDA, and then tells that worker what to do. The libraries of --prove run after it, under the
// same lock. Last, it tries twins of the rails that failed.
class Prover {
 public:
  Prover(Supervisor& supervisor, Recording& recording, const Node& node, const Examination& examination,
         std::optional<Account> user);

  // Takes every step that has become possible, and never blocks. Call it after each Supervisor::wait.
  void advance();
  // The libraries of --prove wait for this node, which says where they are. It must outlive the prover.
  void learn_libraries(const Node& node) { node_with_libraries_ = &node; }
  // Every GPU's transfers are over, although its worker may still be cleaning up.
  bool has_moved_bytes() const;
  bool done() const { return stage_ == Stage::done; }

 private:
  using Worker = std::optional<Supervisor::Id>;

  enum class Stage { placing_instances, probing, controlling, done };

  // The work on one GPU, or on the NICs alone.
  struct Probe {
    enum class Stage { locking, surveying, proving, running_libraries, done };

    const Gpu* gpu = nullptr;
    std::string instance;
    Stage stage = Stage::locking;
    std::optional<GpuLock> lock;
    std::optional<LockWait> lock_wait;
    Worker survey;
    Worker proof;
    std::optional<LibraryProofs> libraries;
    bool moved_bytes = false;
  };

  void plan_probes();
  void advance(Probe& probe);
  void launch_when_locked(Probe& probe);
  void assign(Probe& probe);
  void end_proof(Probe& probe);
  void run_libraries(Probe& probe);
  void release(Probe& probe);
  bool start_next_control();

  Job job_for(const Probe& probe, std::function<void(Channel&)> body) const;
  Job proof_job(const Probe& probe) const;
  bool has_ended(Worker worker) const { return !worker || supervisor_.ending(*worker) != nullptr; }
  // What the workers have reported so far, and the plan that follows from it.
  void catch_up();

  Supervisor& supervisor_;
  Recording& recording_;
  const Node& node_;
  const Node* node_with_libraries_ = nullptr;
  const Policy& policy_;
  bool use_gpus_;
  std::optional<Account> user_;
  Stage stage_;
  Worker placing_;
  Worker listing_;
  Worker control_;
  std::list<Probe> probes_;
  Nics controls_tried_;
  bool caught_up_ = false;
  Trials trials_;
  Plan plan_;
};

}  // namespace gdr
