#include "commands/fabric/crew.hpp"

#include "commands/fabric/rail_worker.hpp"

namespace gdr::fabric {

Crew::Crew(Supervisor& supervisor, std::vector<RailSetup> rails, const Deadlines& deadlines,
           std::optional<Account> user)
    : supervisor_(supervisor), rails_(std::move(rails)), deadlines_(deadlines), user_(std::move(user)) {}

std::size_t Crew::worker_of(std::size_t rail) const {
  const Gpu* gpu = rails_.at(rail).gpu;
  return gpu ? static_cast<std::size_t>(std::ranges::find(rails_, gpu, &RailSetup::gpu) - rails_.begin()) : rail;
}

// Two hosts of a run on one machine may need the same GPU at the same time, so those take no lock.
void Crew::start(Hand& hand, const Order& order) {
  const Gpu* gpu = rails_.at(order.rail).gpu;
  std::string why_no_gpu;
  if (gpu && !order.same_machine && hand.lock.emplace(gpu->pci).try_acquire() != GpuLock::State::acquired) {
    why_no_gpu = "another run of gdr-doctor holds the GPU";
    hand.lock.reset();
  }
  const auto body = [this, why_no_gpu](Channel& channel) {
    serve_orders(channel, rails_, why_no_gpu, deadlines_.transfer);
  };
  hand.id = supervisor_.start({.body = body,
                               .user = user_,
                               .lock = hand.lock ? hand.lock->for_workers() : -1,
                               .patience = deadlines_.silence,
                               .gpu = gpu ? gpu->pci : ""});
}

void Crew::give(std::size_t worker, const Order& order) {
  const auto [hand, is_new] = hands_.try_emplace(worker);
  if (is_new) start(hand->second, order);
  supervisor_.reply(hand->second.id, write_note(order));
}

std::optional<Reply> Crew::take_reply(std::size_t worker) {
  const Supervisor::Id id = hands_.at(worker).id;
  for (const std::string& line : supervisor_.take_told(id)) {
    if (const std::optional<Note> note = read_note(line)) return std::get<Reply>(*note);
  }
  const Ending* ending = supervisor_.ending(id);
  if (!ending) return std::nullopt;
  return Reply{.interruption = ending->interruption.value_or(Interruption{.call = "a worker"})};
}

bool Crew::is_at_work() const {
  return std::ranges::any_of(hands_, [&](const auto& entry) { return !supervisor_.ending(entry.second.id); });
}

void Crew::send_home(Seconds patience) {
  const auto start = Clock::now();
  for (const auto& [worker, hand] : hands_) supervisor_.reply(hand.id, "");
  while (is_at_work() && Clock::now() - start < patience) supervisor_.wait();
  for (const auto& [worker, hand] : hands_) supervisor_.stop(hand.id);
  while (is_at_work()) supervisor_.wait();
  for (auto& [worker, hand] : hands_) {
    if (hand.lock && supervisor_.ending(hand.id)->abandoned) hand.lock->mark_orphaned();
  }
}

}  // namespace gdr::fabric
