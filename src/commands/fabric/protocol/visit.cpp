#include "commands/fabric/protocol/visit.hpp"

namespace gdr::fabric {

Visit::Visit(VisitContext& context, std::unique_ptr<Connection> call)
    : context_(context), call_(std::move(call)), peer_(call_->peer()), purpose_(call_->purpose()) {}

Visit::Visit(VisitContext& context, std::unique_ptr<Connection> call, std::vector<std::size_t> rails)
    : Visit(context, std::move(call)) {
  rails_ = std::move(rails);
}

void Visit::step() {
  if (is_done()) return;
  call_->step();
  if (call_->is_open() && !introduced_) {
    call_->send(context_.host);
    introduced_ = true;
  }
  while (const std::optional<Note> note = call_->take()) hear(*note);
  pass_on_replies();
  if (leads() && has_met() && led_.empty() && !said_goodbye_) {
    call_->send(Goodbye{});
    said_goodbye_ = true;
  }
  // The host that hears the goodbye hangs up, so that the last record is not lost with the connection.
  if (call_->is_over() || (said_goodbye_ && !leads())) hang_up();
}

// A call that its caller gave up before it was accepted says nothing about that host.
void Visit::hang_up() {
  const bool cut_short = !said_goodbye_ && (leads() || has_met());
  if (cut_short && call_->absence()) context_.learned.emplace_back(*call_->absence());
  led_.clear();
  served_.clear();
  call_.reset();
}

void Visit::hear(const Note& note) {
  if (const auto* host = std::get_if<HostRecord>(&note)) {
    if (!has_met() && host->rank == peer_) meet(*host);
  } else if (const auto* reply = std::get_if<Reply>(&note)) {
    take_reply(LinkSide::to, *reply);
  } else if (const auto* order = std::get_if<Order>(&note); order && !leads()) {
    serve(*order);
  } else if (const auto* link = std::get_if<LinkRecord>(&note); link && served_.erase(link->serial) > 0) {
    context_.learned.push_back(note);
  } else if (std::holds_alternative<Goodbye>(note) && !leads()) {
    said_goodbye_ = true;
  }
}

void Visit::meet(const HostRecord& partner) {
  partner_ = partner;
  context_.learned.emplace_back(partner);
  if (!leads()) return;
  const HostRecord& host = context_.host;
  for (const std::size_t rail : *rails_) {
    if (const auto same = same_rail(host, host.rails[rail], partner)) start_test(rail, *same, /*cross_rail=*/false);
  }
  if (!context_.wishes.cross_rail || purpose_ != Purpose::first_round || partner.rails.size() < 2) return;
  for (const std::size_t rail : *rails_) {
    if (const auto same = same_rail(host, host.rails[rail], partner))
      start_test(rail, (*same + 1) % partner.rails.size(), /*cross_rail=*/true);
  }
}

void Visit::start_test(std::size_t own_rail, std::size_t partners_rail, bool cross_rail) {
  const HostRecord& host = context_.host;
  if (!host.rails[own_rail].usable || !partner_->rails[partners_rail].usable) return;
  const LinkRecord link{.serial = context_.next_serial++,
                        .from = {.rank = host.rank, .rail = static_cast<std::uint8_t>(own_rail)},
                        .to = {.rank = peer_, .rail = static_cast<std::uint8_t>(partners_rail)},
                        .round = static_cast<std::uint8_t>(purpose_ == Purpose::first_round ? 1 : 2),
                        .cross_rail = cross_rail};
  const LinkTest::Terms terms{
      .timed = context_.wishes.bandwidth, .same_machine = host.shares_machine_with(*partner_), .seed = host.rank};
  auto& led = led_[link.serial];
  led = std::make_unique<LedTest>(LinkTest(link, terms));
  give_next_order(*led);
}

void Visit::give_next_order(LedTest& led) {
  const auto& [side, order] = led.test.task();
  if (side == LinkSide::to) return call_->send(order);
  if (!led.booking) led.booking.emplace(context_.queues, order.rail);
  led.booking->give(order);
}

void Visit::take_reply(LinkSide side, const Reply& reply) {
  const auto found = led_.find(reply.link);
  if (found == led_.end() || found->second->test.task().side != side) return;
  LedTest& led = *found->second;
  led.test.take(reply);
  if (!led.test.done()) return give_next_order(led);
  call_->send(led.test.record());
  context_.learned.emplace_back(led.test.record());
  led_.erase(found);
}

void Visit::serve(const Order& order) {
  const std::vector<RailRecord>& rails = context_.host.rails;
  const bool may_book = order.rail < rails.size() && rails[order.rail].usable && served_.size() < 2 * most::rails;
  if (order.step == LinkStep::reserve && may_book) served_.try_emplace(order.link, context_.queues, order.rail);
  if (const auto booking = served_.find(order.link); booking != served_.end()) booking->second.give(order);
}

void Visit::pass_on_replies() {
  for (auto& [serial, booking] : served_) {
    if (const std::optional<Reply> reply = booking.take_reply()) call_->send(*reply);
  }
  std::vector<Reply> own_replies;
  for (auto& [serial, led] : led_) {
    const std::optional<Reply> reply = led->booking ? led->booking->take_reply() : std::nullopt;
    if (reply) own_replies.push_back(*reply);
  }
  for (const Reply& reply : own_replies) take_reply(LinkSide::from, reply);
}

}  // namespace gdr::fabric
