#include "commands/fabric/crew.hpp"

namespace gdr::fabric {

Crew::Crew(Supervisor& supervisor, std::vector<RailSetup> rails, const Deadlines& deadlines,
           std::optional<Account> user)
    : supervisor_(supervisor), rails_(std::move(rails)), deadlines_(deadlines), user_(std::move(user)) {}

std::size_t Crew::worker_of(std::size_t rail) const {
  const Gpu* gpu = rails_.at(rail).gpu;
  return gpu ? static_cast<std::size_t>(std::ranges::find(rails_, gpu, &RailSetup::gpu) - rails_.begin()) : rail;
}

Crew::Hand& Crew::hand_for(std::size_t rail, bool takes_lock) {
  const auto [entry, is_new] = hands_.try_emplace(worker_of(rail));
  Hand& hand = entry->second;
  if (!is_new) return hand;
  const Gpu* gpu = rails_.at(rail).gpu;
  RailWork work{.rails = rails_, .first_rail = entry->first, .patience = deadlines_.transfer};
  if (takes_lock && hand.lock.emplace(gpu->pci).try_acquire() != GpuLock::State::acquired) {
    work.why_no_gpu = "another run of gdr-doctor holds the GPU";
    hand.lock.reset();
  }
  hand.id = supervisor_.start({.body = [work](Channel& channel) { serve_orders(channel, work); },
                               .user = user_,
                               .lock = hand.lock ? hand.lock->for_workers() : -1,
                               .patience = deadlines_.own_check,
                               .gpu = gpu ? gpu->pci : ""});
  return hand;
}

// Two hosts of a run on one machine may need the same GPU at the same time, so those take no lock.
void Crew::prepare(bool partner_on_same_machine) {
  for (std::size_t rail = 0; rail < rails_.size(); ++rail) {
    if (rails_[rail].gpu) hand_for(rail, /*takes_lock=*/!partner_on_same_machine);
  }
}

void Crew::give(const Orders& orders) {
  for (const Order& order : orders.items) {
    if (order.step != LinkStep::close) {
      hand_for(order.rail).unanswered.items.push_back(order);
      continue;
    }
    for (auto& [worker, hand] : hands_) hand.unanswered.items.push_back(order);
  }
  for (const auto& [worker, hand] : hands_) {
    if (!hand.unanswered.items.empty()) supervisor_.reply(hand.id, write_note(hand.unanswered));
  }
}

void Crew::take_replies_of(Hand& hand) {
  for (const std::string& line : supervisor_.take_told(hand.id)) {
    if (const std::optional<Note> note = read_note(line)) append(replies_.items, std::get<Replies>(*note).items);
    hand.unanswered = {};
  }
  const Ending* ending = supervisor_.ending(hand.id);
  if (!ending) return;
  const Interruption interruption = ending->interruption.value_or(Interruption{.call = "a worker"});
  for (const Order& order : hand.unanswered.items)
    replies_.items.push_back({.link = order.link, .interruption = interruption});
  hand.unanswered = {};
}

std::optional<Replies> Crew::take_replies() {
  for (auto& [worker, hand] : hands_) take_replies_of(hand);
  const auto has_answered = [](const auto& entry) { return entry.second.unanswered.items.empty(); };
  if (!std::ranges::all_of(hands_, has_answered)) return std::nullopt;
  return std::exchange(replies_, {});
}

void Crew::send_home(Seconds patience) {
  const auto start = Clock::now();
  const auto is_at_work = [&](const auto& entry) { return !supervisor_.ending(entry.second.id); };
  for (const auto& [worker, hand] : hands_) supervisor_.reply(hand.id, "");
  while (std::ranges::any_of(hands_, is_at_work) && Clock::now() - start < patience) supervisor_.wait();
  supervisor_.stop_all();
  for (auto& [worker, hand] : hands_) {
    if (hand.lock && supervisor_.ending(hand.id)->abandoned) hand.lock->mark_orphaned();
  }
}

}  // namespace gdr::fabric
