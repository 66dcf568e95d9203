#pragma once

#include "commands/fabric/protocol/schedule.hpp"
#include "commands/fabric/protocol/setup.hpp"
#include "commands/fabric/protocol/surroundings.hpp"
#include "os/workers/gpu_lock.hpp"
#include "os/workers/supervisor.hpp"

namespace gdr::fabric {

// The workers of one host: one for each GPU with all its rails, and one for each rail without a GPU. Each is started
// by its first order, so that no GPU is held while other hosts are awaited.
class Crew final : public Workers {
 public:
  Crew(Supervisor& supervisor, std::vector<RailSetup> rails, const Deadlines& deadlines, std::optional<Account> user);

  std::size_t worker_of(std::size_t rail) const override;
  void give(std::size_t worker, const Order& order) override;
  std::optional<Reply> take_reply(std::size_t worker) override;

  // Asks the workers to end, and kills those that have not when `patience` is over.
  void send_home(Seconds patience);

 private:
  struct Hand {
    Supervisor::Id id = 0;
    std::optional<GpuLock> lock;
  };

  void start(Hand& hand, const Order& order);
  bool is_at_work() const;

  Supervisor& supervisor_;
  std::vector<RailSetup> rails_;
  Deadlines deadlines_;
  std::optional<Account> user_;
  std::map<std::size_t, Hand> hands_;  // by the first of its rails
};

}  // namespace gdr::fabric
