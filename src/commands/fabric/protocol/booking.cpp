#include "commands/fabric/protocol/booking.hpp"

namespace gdr::fabric {

void WorkerQueues::step() {
  for (auto& [worker, queue] : queues_) {
    if (queue.tidy) continue;
    if (queue.owes_reply && workers_.take_reply(worker)) queue.owes_reply = false;
    if (queue.needs_closing && !queue.owes_reply) {
      workers_.give(worker, {.step = LinkStep::close});
      queue.needs_closing = false;
      queue.owes_reply = true;
    }
    queue.tidy = !queue.owes_reply;
  }
}

Booking::Booking(WorkerQueues& queues, std::size_t rail)
    : workers_(queues.workers_), rail_(rail), worker_(workers_.worker_of(rail)), queue_(queues.queues_[worker_]) {
  queue_.waiting.push_back(this);
}

Booking::~Booking() {
  if (has_worker() && queue_.needs_closing) queue_.tidy = false;
  std::erase(queue_.waiting, this);
}

void Booking::give(const Order& order) {
  const bool reserves = order.step == LinkStep::reserve;
  if (order_ || order.rail != rail_ || !(reserves || has_worker())) return;
  order_ = order;
  if (reserves) return;
  workers_.give(worker_, order);
  queue_.owes_reply = true;
  queue_.needs_closing = true;
}

std::optional<Reply> Booking::take_reply() {
  if (!order_ || !has_worker()) return std::nullopt;
  std::optional<Reply> reply = order_->step == LinkStep::reserve ? Reply{} : workers_.take_reply(worker_);
  if (reply) {
    reply->link = order_->link;
    order_.reset();
    queue_.owes_reply = false;
  }
  return reply;
}

}  // namespace gdr::fabric
