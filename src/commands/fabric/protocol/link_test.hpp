#pragma once

#include <deque>

#include "commands/fabric/protocol/messages.hpp"

namespace gdr::fabric {

// The test of one link, as a sequence of orders to its two ends. It stops at the first step that fails.
class LinkTest {
 public:
  struct Task {
    LinkSide side = LinkSide::from;
    Order order;
  };
  struct Terms {
    bool timed = false;
    bool same_machine = false;
    std::uint64_t seed = 0;
  };

  // `link` names the two ends.
  LinkTest(LinkRecord link, Terms terms);

  bool done() const { return tasks_.empty(); }
  // Until it is done: the order whose reply is needed next.
  const Task& task() const { return tasks_.front(); }
  void take(const Reply& reply);
  const LinkRecord& record() const { return link_; }

 private:
  Order& plan(LinkSide side, LinkStep step);
  void plan_the_rest(const Offer& from, const Offer& to);
  void plan_transfer(TestMessage transfer, bool pulled);
  void plan_on_the_wire(LinkStep step, TestMessage transfer, bool pulled);

  LinkRecord link_;
  Terms terms_;
  std::deque<Task> tasks_;
  std::optional<Offer> first_offer_;
};

}  // namespace gdr::fabric
