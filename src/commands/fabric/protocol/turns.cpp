#include "commands/fabric/protocol/turns.hpp"

namespace gdr::fabric {

void TurnQueue::step() {
  if (tidy_) return;
  if (owes_replies_ && workers_.take_replies()) owes_replies_ = false;
  if (needs_closing_ && !owes_replies_) {
    workers_.give({{{.step = LinkStep::close}}});
    needs_closing_ = false;
    owes_replies_ = true;
  }
  tidy_ = !owes_replies_;
}

Turn::~Turn() {
  if (has_workers_ && queue_.needs_closing_) queue_.tidy_ = false;
  std::erase(queue_.waiting_, this);
}

void Turn::give(const Orders& orders) {
  if (!has_workers_ || queue_.owes_replies_) return;
  queue_.workers_.give(orders);
  queue_.owes_replies_ = true;
  queue_.needs_closing_ = true;
}

std::optional<Replies> Turn::take_replies() {
  if (!has_workers_) {
    has_workers_ = queue_.tidy_ && queue_.waiting_.front() == this;
    return has_workers_ ? std::optional(Replies{}) : std::nullopt;
  }
  std::optional<Replies> replies = queue_.owes_replies_ ? queue_.workers_.take_replies() : std::nullopt;
  if (replies) queue_.owes_replies_ = false;
  return replies;
}

}  // namespace gdr::fabric
