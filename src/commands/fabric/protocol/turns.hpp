#pragma once

#include <deque>

#include "commands/fabric/protocol/surroundings.hpp"

namespace gdr::fabric {

class Turn;

// Gives the workers to one visit at a time, so that all rails are timed together and with one partner.
class TurnQueue {
 public:
  explicit TurnQueue(Workers& workers) : workers_(workers) {}

  // Closes what an ended turn has left open.
  void step();

 private:
  friend class Turn;

  Workers& workers_;
  std::deque<const Turn*> waiting_;  // the first has the workers, once they are tidy
  bool owes_replies_ = false;
  bool needs_closing_ = false;
  bool tidy_ = true;  // no ended turn has left an order or an endpoint behind
};

// A place in the queue. It replies once, with nothing, when the workers are free.
class Turn {
 public:
  explicit Turn(TurnQueue& queue) : queue_(queue) { queue_.waiting_.push_back(this); }
  ~Turn();
  Turn(const Turn&) = delete;
  Turn& operator=(const Turn&) = delete;

  // Orders that come before the last reply are ignored.
  void give(const Orders& orders);
  std::optional<Replies> take_replies();

 private:
  TurnQueue& queue_;
  bool has_workers_ = false;
};

}  // namespace gdr::fabric
