#include "os/workers/lock_wait.hpp"

namespace gdr {

LockWait::Result LockWait::poll(Supervisor& supervisor) {
  constexpr Seconds stuck_after{60};
  constexpr Seconds patience_with_an_orphan{1};  // a killed worker that has not left by then will not leave soon
  const GpuLock::State state = lock_.try_acquire();
  if (state == GpuLock::State::acquired) return Result::acquired;

  const bool orphaned = state == GpuLock::State::held_by_orphan;
  if (orphaned && !orphan_seen_) orphan_seen_ = Clock::now();
  const Seconds age = lock_.orphan_age();
  const bool stuck = orphaned && age >= stuck_after;
  const bool hopeless = orphaned && Clock::now() - *orphan_seen_ > patience_with_an_orphan && age > Seconds(0);
  const bool too_late_to_probe = supervisor.time_left() <= supervisor.share_of_timeout(0.1);
  if (!stuck && !hopeless && !too_late_to_probe) return Result::waiting;

  supervisor.note(
      {.reason = stuck ? Interruption::Reason::stuck : Interruption::Reason::in_progress,
       .gpu = pci_,
       .call = lock_.path(),
       .detail = orphaned ? say("held by a worker that was killed {:.0f} s ago", age.count()) : "held by another run"});
  return Result::given_up;
}

}  // namespace gdr
