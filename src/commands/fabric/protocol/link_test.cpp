#include "commands/fabric/protocol/link_test.hpp"

namespace gdr::fabric {

LinkTest::LinkTest(LinkRecord link, Seconds load) : link_(std::move(link)), load_(load) {
  for (const LinkSide side : {LinkSide::from, LinkSide::to}) plan(side, LinkStep::open).timed = load > Seconds(0);
}

Order& LinkTest::plan(LinkSide side, LinkStep step) {
  tasks_.push_back({side, {.link = link_.serial, .rail = link_.end(side).rail, .step = step}});
  return tasks_.back().order;
}

// Host memory is the control, so it goes first; and small before large, since only large messages meet the MTU.
void LinkTest::plan_the_rest(const Offer& from, const Offer& to) {
  plan(LinkSide::from, LinkStep::connect).offer = to;
  plan(LinkSide::to, LinkStep::connect).offer = from;
  link_.gpu_memory = from.gpu && to.gpu;
  const bool pulled = from.pulls || to.pulls;
  for (const bool gpu_memory : {false, true}) {
    if (gpu_memory && !link_.gpu_memory) break;
    for (const bool large : {false, true}) {
      plan_transfer({.sender = LinkSide::from, .gpu_memory = gpu_memory, .large = large}, pulled);
      plan_transfer({.sender = LinkSide::to, .gpu_memory = gpu_memory, .large = large}, pulled);
    }
  }
  if (load_ == Seconds(0)) return;
  for (const LinkSide sender : {LinkSide::from, LinkSide::to}) {
    const TestMessage stream{.sender = sender, .gpu_memory = link_.gpu_memory, .large = true};
    plan_on_the_wire(LinkStep::time, stream, pulled).milliseconds = static_cast<std::int32_t>(load_.count() * 1000);
  }
  plan_counting();
}

void LinkTest::plan_counting() {
  plan(LinkSide::from, LinkStep::count);
  plan(LinkSide::to, LinkStep::count);
}

// The receiver starts with the complement of the bytes, so that none is right unless it arrived.
void LinkTest::plan_transfer(TestMessage transfer, bool pulled) {
  const std::uint64_t seed = checksum(say("{} {} {}", link_.from.rank, link_.serial, tasks_.size()));
  const auto plan_with_bytes = [&](LinkSide side, LinkStep step) {
    Order& order = plan(side, step);
    order.transfer = transfer;
    order.seed = seed;
  };
  plan_with_bytes(opposite(transfer.sender), LinkStep::spoil);
  plan_with_bytes(transfer.sender, LinkStep::fill);
  plan_on_the_wire(LinkStep::move, transfer, pulled);
  plan_with_bytes(opposite(transfer.sender), LinkStep::compare);
}

Order& LinkTest::plan_on_the_wire(LinkStep step, TestMessage transfer, bool pulled) {
  Order& order = plan(pulled ? opposite(transfer.sender) : transfer.sender, step);
  order.transfer = transfer;
  order.pull = pulled;
  return order;
}

void LinkTest::take(const Reply& reply) {
  const Task task = std::move(tasks_.front());
  tasks_.pop_front();
  const LinkStep step = task.order.step;
  if (step == LinkStep::open) link_.end(task.side).port = reply.port;
  if (step == LinkStep::count) {
    link_.end(task.side).rises = reply.rises;
  } else if (reply.attempt.failed() || reply.interruption || (step == LinkStep::open && !reply.offer)) {
    link_.failure = Failure{step, task.side, task.order.transfer, reply.attempt, reply.interruption};
    tasks_.clear();
    if (step == LinkStep::time) plan_counting();
  } else if (step == LinkStep::open && task.side == LinkSide::from) {
    first_offer_ = reply.offer;
  } else if (step == LinkStep::open) {
    plan_the_rest(*first_offer_, *reply.offer);
  } else if (step == LinkStep::time) {
    link_.end(task.order.transfer.sender).megabits = reply.megabits;
  }
}

}  // namespace gdr::fabric
