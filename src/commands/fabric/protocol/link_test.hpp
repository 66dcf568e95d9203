#pragma once

#include <deque>

#include "commands/fabric/protocol/messages.hpp"
#include "commands/fabric/protocol/schedule.hpp"

namespace gdr::fabric {

// The test of one link, as a sequence of orders to its two ends. It stops at the first step that fails.
class LinkTest {
 public:
  struct Task {
    LinkSide side = LinkSide::from;
    Order order;
  };

  // `link` names the two ends. Unless `load` is zero, each direction is also driven for that long, and timed.
  LinkTest(LinkRecord link, Seconds load);

  bool done() const { return tasks_.empty(); }
  // Until it is done: the order whose reply is needed next.
  const Task& task() const { return tasks_.front(); }
  void take(const Reply& reply);
  const LinkRecord& record() const { return link_; }

 private:
  Order& plan(LinkSide side, LinkStep step);
  void plan_the_rest(const Offer& from, const Offer& to);
  void plan_counting();
  void plan_transfer(TestMessage transfer, bool pulled);
  Order& plan_on_the_wire(LinkStep step, TestMessage transfer, bool pulled);

  LinkRecord link_;
  Seconds load_;
  std::deque<Task> tasks_;
  std::optional<Offer> first_offer_;
};

}  // namespace gdr::fabric
