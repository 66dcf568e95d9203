#pragma once

#include <deque>

#include "commands/fabric/protocol/surroundings.hpp"

namespace gdr::fabric {

class Booking;

// Gives each worker to one link at a time, so that a link is timed alone and needs only one set of buffers.
class WorkerQueues {
 public:
  explicit WorkerQueues(Workers& workers) : workers_(workers) {}

  // Closes what ended bookings have left open.
  void step();

 private:
  friend class Booking;

  struct Queue {
    std::deque<const Booking*> waiting;  // the first has the worker, once it is tidy
    bool owes_reply = false;
    bool needs_closing = false;
    bool tidy = true;  // no ended booking has left an order or an endpoint behind
  };

  Workers& workers_;
  std::map<std::size_t, Queue> queues_;  // by worker
};

// A place in the queue for a rail's worker. The reply to `reserve` comes when the worker is free.
class Booking {
 public:
  Booking(WorkerQueues& queues, std::size_t rail);
  ~Booking();
  Booking(const Booking&) = delete;
  Booking& operator=(const Booking&) = delete;

  // An order for another rail, or one that comes before the last was answered, is ignored.
  void give(const Order& order);
  std::optional<Reply> take_reply();

 private:
  bool has_worker() const { return queue_.tidy && queue_.waiting.front() == this; }

  Workers& workers_;
  std::size_t rail_;
  std::size_t worker_;
  WorkerQueues::Queue& queue_;
  std::optional<Order> order_;  // the one that awaits its reply
};

}  // namespace gdr::fabric
