#include "commands/fabric/protocol/visit.hpp"

namespace gdr::fabric {
namespace {

// A visit holds the workers of two hosts. All visits ask for them in this order, so they cannot wait for each other in
// a circle. Even ranks go first, or a queue could form along the whole list of hosts.
bool is_asked_before(Rank one, Rank other) { return std::pair(one % 2, one) < std::pair(other % 2, other); }

// All links are timed together, after the last bytes were compared and before any counter is read.
LinkStep phase_of(const LinkTest& test) { return std::max(test.task().order.step, LinkStep::compare); }

}  // namespace

Visit::Visit(VisitContext& context, std::unique_ptr<Connection> connection,
             std::optional<std::vector<std::size_t>> rails)
    : context_(context),
      connection_(std::move(connection)),
      peer_(connection_->peer()),
      purpose_(connection_->purpose()),
      rails_(std::move(rails)) {}

void Visit::step() {
  if (is_done()) return;
  connection_->step();
  if (connection_->is_open() && !introduced_) {
    connection_->send(context_.host);
    introduced_ = true;
  }
  while (const std::optional<Note> note = connection_->take()) hear(*note);
  if (const std::optional<Replies> replies = turn_ ? turn_->take_replies() : std::nullopt) {
    if (leads()) take_replies(LinkSide::from, *replies);
    if (!leads()) connection_->send(*replies);
  }
  if (leads() && has_met() && !said_goodbye_ && awaited_.empty()) lead_on();
  // The host that receives the goodbye closes the connection, so that the last record is not lost with it.
  if (connection_->is_over() || (said_goodbye_ && !leads())) hang_up();
}

// A call that its caller gave up before it was accepted says nothing about that host.
void Visit::hang_up() {
  const bool cut_short = !said_goodbye_ && (leads() || has_met());
  if (cut_short && connection_->absence()) context_.learned.emplace_back(*connection_->absence());
  turn_.reset();
  connection_.reset();
}

void Visit::hear(const Note& note) {
  if (const auto* host = std::get_if<HostRecord>(&note)) {
    if (!has_met() && host->rank == peer_) meet(*host);
  } else if (leads()) {
    if (const auto* replies = std::get_if<Replies>(&note)) take_replies(LinkSide::to, *replies);
  } else if (const auto* orders = std::get_if<Orders>(&note)) {
    carry_out(*orders);
  } else if (std::holds_alternative<LinkRecord>(note)) {
    context_.learned.push_back(note);
  } else if (std::holds_alternative<Goodbye>(note)) {
    said_goodbye_ = true;
  }
}

void Visit::meet(const HostRecord& partner) {
  partner_ = partner;
  context_.learned.emplace_back(partner);
  context_.workers.prepare(context_.host.shares_machine_with(partner));
  if (!leads()) return;
  plan_tests();
  const LinkSide first = is_asked_before(context_.host.rank, peer_) ? LinkSide::from : LinkSide::to;
  without_turn_ = {first, opposite(first)};
}

void Visit::plan_tests() {
  const HostRecord& host = context_.host;
  const std::size_t partners_rails = partner_->rails.size();
  std::vector<std::pair<std::size_t, std::size_t>> same_rails;
  for (const std::size_t rail : *rails_) {
    if (const auto same = same_rail(host, host.rails[rail], *partner_)) same_rails.emplace_back(rail, *same);
  }
  for (const auto& [own, theirs] : same_rails) plan_test(own, theirs, /*cross_rail=*/false);
  if (context_.wishes.cross_rail && purpose_ == Purpose::first_round && partners_rails > 1) {
    for (const auto& [own, theirs] : same_rails) plan_test(own, (theirs + 1) % partners_rails, /*cross_rail=*/true);
  }
  // Two pods may have been given different rails, and their job has no others to use.
  if (context_.host_count > 2 || !same_rails.empty() || host.rails.empty() || partners_rails == 0) return;
  for (std::size_t index = 0; index < std::max(host.rails.size(), partners_rails); ++index)
    plan_test(index % host.rails.size(), index % partners_rails, /*cross_rail=*/true);
}

// A rail is timed with one link of a visit, since two would share its rate.
void Visit::plan_test(std::size_t own_rail, std::size_t partners_rail, bool cross_rail) {
  const HostRecord& host = context_.host;
  if (!host.rails[own_rail].usable || !partner_->rails[partners_rail].usable) return;
  const auto shares_a_rail = [&](const LinkTest& test) {
    return test.record().from.rail == own_rail || test.record().to.rail == partners_rail;
  };
  const bool timed = context_.wishes.bandwidth && std::ranges::none_of(tests_, shares_a_rail);
  const LinkRecord link{.serial = context_.next_serial++,
                        .from = {.rank = host.rank, .rail = static_cast<std::uint8_t>(own_rail)},
                        .to = {.rank = peer_, .rail = static_cast<std::uint8_t>(partners_rail)},
                        .round = static_cast<std::uint8_t>(purpose_ == Purpose::first_round ? 1 : 2),
                        .cross_rail = cross_rail};
  tests_.emplace_back(link, Seconds(timed ? context_.wishes.load_seconds : 0));
}

void Visit::lead_on() {
  if (tests_.empty()) {
    turn_.reset();
    connection_->send(Goodbye{});
    said_goodbye_ = true;
  } else if (!without_turn_.empty()) {
    give(without_turn_.front(), {});
    without_turn_.pop_front();
  } else {
    give_next_orders();
  }
}

void Visit::give_next_orders() {
  const LinkStep phase = phase_of(*std::ranges::min_element(tests_, {}, phase_of));
  std::map<LinkSide, Orders> orders;
  for (const LinkTest& test : tests_) {
    if (phase_of(test) == phase) orders[test.task().side].items.push_back(test.task().order);
  }
  for (const auto& [side, of_side] : orders) give(side, of_side);
}

void Visit::give(LinkSide side, const Orders& orders) {
  awaited_.insert(side);
  if (side == LinkSide::to) return connection_->send(orders);
  carry_out(orders);
}

void Visit::carry_out(const Orders& orders) {
  const std::vector<RailRecord>& rails = context_.host.rails;
  const auto is_possible = [&](const Order& order) {
    return order.rail < rails.size() && rails[order.rail].usable && order.step != LinkStep::close;
  };
  if (!has_met()) return;
  if (!turn_) {
    turn_.emplace(context_.turns);
  } else if (std::ranges::all_of(orders.items, is_possible)) {
    turn_->give(orders);
  }
}

void Visit::take_replies(LinkSide side, const Replies& replies) {
  if (awaited_.erase(side) == 0) return;
  for (const Reply& reply : replies.items) {
    const auto test = std::ranges::find(tests_, reply.link, [](const LinkTest& one) { return one.record().serial; });
    if (test == tests_.end() || test->task().side != side) continue;
    test->take(reply);
    if (!test->done()) continue;
    connection_->send(test->record());
    context_.learned.emplace_back(test->record());
    tests_.erase(test);
  }
}

}  // namespace gdr::fabric
