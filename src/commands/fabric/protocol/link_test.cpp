#include "commands/fabric/protocol/link_test.hpp"

namespace gdr::fabric {
namespace {

// A test holds a worker on each of its hosts. All tests reserve them in this order, so they cannot wait for each other
// in a circle. Even ranks go first, or a queue could form along the whole list of hosts.
bool reserves_before(Rank one, Rank other) { return std::pair(one % 2, one) < std::pair(other % 2, other); }

}  // namespace

LinkTest::LinkTest(LinkRecord link, Terms terms) : link_(std::move(link)), terms_(terms) {
  const Side first = reserves_before(link_.from.rank, link_.to.rank) ? Side::from : Side::to;
  plan(first, Step::reserve);
  plan(opposite(first), Step::reserve);
  for (const Side side : {Side::from, Side::to}) {
    Order& open = plan(side, Step::open);
    open.timed = terms.timed;
    open.same_machine = terms.same_machine;
  }
}

Order& LinkTest::plan(Side side, Step step) {
  tasks_.push_back({side, {.link = link_.serial, .rail = link_.end(side).rail, .step = step}});
  return tasks_.back().order;
}

// Host memory is the control, so it goes first; and small before large, since only large messages meet the MTU.
void LinkTest::plan_the_rest(const Offer& from, const Offer& to) {
  plan(Side::from, Step::connect).offer = to;
  plan(Side::to, Step::connect).offer = from;
  link_.gpu_memory = from.gpu && to.gpu;
  const bool pulled = from.pulls || to.pulls;
  for (const bool gpu_memory : {false, true}) {
    if (gpu_memory && !link_.gpu_memory) break;
    for (const bool large : {false, true}) {
      plan_transfer({.sender = Side::from, .gpu_memory = gpu_memory, .large = large}, pulled);
      plan_transfer({.sender = Side::to, .gpu_memory = gpu_memory, .large = large}, pulled);
    }
  }
  if (!terms_.timed) return;
  for (const Side sender : {Side::from, Side::to})
    plan_on_the_wire(Step::time, {.sender = sender, .gpu_memory = link_.gpu_memory, .large = true}, pulled);
}

// The receiver starts with the complement of the bytes, so that none is right unless it arrived.
void LinkTest::plan_transfer(Transfer transfer, bool pulled) {
  const std::uint64_t seed = checksum(say("{} {} {}", terms_.seed, link_.serial, tasks_.size()));
  const auto plan_with_bytes = [&](Side side, Step step) {
    Order& order = plan(side, step);
    order.transfer = transfer;
    order.seed = seed;
  };
  plan_with_bytes(opposite(transfer.sender), Step::spoil);
  plan_with_bytes(transfer.sender, Step::fill);
  plan_on_the_wire(Step::move, transfer, pulled);
  plan_with_bytes(opposite(transfer.sender), Step::compare);
}

void LinkTest::plan_on_the_wire(Step step, Transfer transfer, bool pulled) {
  Order& order = plan(pulled ? opposite(transfer.sender) : transfer.sender, step);
  order.transfer = transfer;
  order.pull = pulled;
}

void LinkTest::take(const Reply& reply) {
  const Task task = std::move(tasks_.front());
  tasks_.pop_front();
  const Step step = task.order.step;
  if (step == Step::open) link_.end(task.side).port = reply.port;
  if (reply.trouble || (step == Step::open && !reply.offer)) {
    link_.failure = {step, task.side, task.order.transfer, reply.trouble.value_or(Trouble{})};
    tasks_.clear();
  } else if (step == Step::open && task.side == Side::from) {
    first_offer_ = reply.offer;
  } else if (step == Step::open) {
    plan_the_rest(*first_offer_, *reply.offer);
  } else if (step == Step::time) {
    link_.end(task.order.transfer.sender).megabits = reply.megabits;
  }
}

}  // namespace gdr::fabric
