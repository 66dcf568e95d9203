#pragma once

#include "commands/fabric/protocol/schedule.hpp"
#include "commands/fabric/protocol/surroundings.hpp"
#include "commands/fabric/rail_worker.hpp"
#include "os/workers/gpu_lock.hpp"
#include "os/workers/supervisor.hpp"

namespace gdr::fabric {

// The workers of one host: one for each GPU with all its rails, and one for each rail without a GPU. They start
// when the first partner is met, so that no GPU is held while the host is alone.
class Crew final : public Workers {
 public:
  Crew(Supervisor& supervisor, std::vector<RailSetup> rails, const Deadlines& deadlines, std::optional<Account> user);

  void prepare(bool partner_on_same_machine) override;
  void give(const Orders& orders) override;
  std::optional<Replies> take_replies() override;

  // Asks the workers to end, and waits up to `patience`. Then it kills all that the supervisor still has.
  void send_home(Seconds patience);

 private:
  struct Hand {
    Supervisor::Id id = 0;
    std::optional<GpuLock> lock;
    Orders unanswered;
  };

  std::size_t worker_of(std::size_t rail) const;
  Hand& hand_for(std::size_t rail, bool takes_lock = false);
  void take_replies_of(Hand& hand);

  Supervisor& supervisor_;
  std::vector<RailSetup> rails_;
  Deadlines deadlines_;
  std::optional<Account> user_;
  Replies replies_;
  std::map<std::size_t, Hand> hands_;  // by the first of its rails
};

}  // namespace gdr::fabric
