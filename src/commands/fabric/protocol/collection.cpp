#include "commands/fabric/protocol/collection.hpp"

namespace gdr::fabric {

bool add_note(Records& records, const Note& note) {
  const auto add = [&](const auto& record) {
    if constexpr (requires { records.add(record); }) {
      return records.add(record);
    } else {
      return false;
    }
  };
  return std::visit(add, note);
}

Collection::Collection(Exchange& exchange)
    : exchange_(exchange),
      records_(exchange.host_count()),
      seen_in_links_(exchange.host_count()),
      standing_{.top = exchange.identity.rank, .followers = 1},
      uncalled_(search_order(exchange.identity.rank, exchange.host_count())) {
  if (exchange.identity.rank > 0) call(parent_of(exchange.identity.rank));
}

void Collection::call(Rank rank) { adopt(std::make_unique<Connection>(exchange_, rank, Purpose::reporting)); }

void Collection::adopt(std::unique_ptr<Connection> connection) { ties_.push_back({std::move(connection)}); }

void Collection::file(const Note& note) {
  if (!add_note(records_, note)) return;
  if (const auto* link = std::get_if<LinkRecord>(&note)) seen_in_links_[link->to.rank] = true;
  if (const auto* absence = std::get_if<Absence>(&note); absence && absence->is_unlike()) last_loss_ = exchange_.now;
  for (const Tie& tie : ties_) {
    if (tie.gets_records) tie.connection->send(note);
  }
}

void Collection::step() {
  for (Tie& tie : ties_) listen(tie);
  if (goodbye_) return;
  std::erase_if(ties_, [](const Tie& tie) { return tie.connection->is_over(); });
  choose_parent();
  if (is_top() && (last_loss_ || exchange_.now > exchange_.deadlines.join_by)) call_hosts_that_lack();
}

void Collection::listen(Tie& tie) {
  Connection& connection = *tie.connection;
  connection.step();
  while (const std::optional<Note> note = connection.take()) {
    if (const auto* standing = std::get_if<Standing>(&*note)) tie.heard = *standing;
    if (const auto* goodbye = std::get_if<Goodbye>(&*note)) goodbye_ = *goodbye;
    file(*note);
  }
  if (goodbye_ || !connection.is_over()) return;
  file(*connection.absence());
  if (connection.was_open() || !last_loss_) last_loss_ = exchange_.now;
}

// After the top is lost, hosts may go on telling each other of it, each time from farther away. The limit ends that.
void Collection::choose_parent() {
  constexpr int most_hops = 48;
  const Rank own = exchange_.identity.rank;
  Standing best{.top_is_late = exchange_.is_late(), .top = own};
  Tie* parent = nullptr;
  std::size_t followers = 1;
  for (Tie& tie : ties_) {
    if (!tie.heard) continue;
    followers += tie.heard->followers;
    if (tie.heard->followers > 0 || tie.heard->hops >= most_hops || tie.heard->top == own) continue;
    Standing offered = *tie.heard;
    ++offered.hops;
    if (offered >= best) continue;
    best = offered;
    parent = &tie;
  }
  if (parent && !parent->gets_records) send_all(*parent);
  if (followers < standing_.followers || (!parent && !is_top())) last_loss_ = exchange_.now;
  standing_ = best;
  standing_.followers = static_cast<std::uint16_t>(std::min(followers, exchange_.host_count()));
  for (Tie& tie : ties_) {
    const Standing& to_tell = &tie == parent ? standing_ : best;
    if (tie.connection->is_open() && tie.told != to_tell) tie.connection->send(tie.told.emplace(to_tell));
  }
}

// It starts with few, since one answer is usually enough to find a better top.
void Collection::call_hosts_that_lack() {
  constexpr std::size_t most_at_once = 64;
  const auto is_unanswered = [](const Tie& tie) { return !tie.connection->was_open(); };
  while (!uncalled_.empty() && std::cmp_less(std::ranges::count_if(ties_, is_unanswered), most_at_once)) {
    const Rank rank = uncalled_.front();
    uncalled_.pop_front();
    const bool is_tied = std::ranges::any_of(ties_, [&](const Tie& tie) { return tie.connection->peer() == rank; });
    if (!is_tied && !records_.hosts()[rank]) return call(rank);
  }
}

// A parent that was lost may not have passed its records on, so a new one gets them all.
void Collection::send_all(Tie& tie) {
  for (const std::optional<HostRecord>& host : records_.hosts()) {
    if (host) tie.connection->send(*host);
  }
  for (const LinkRecord& link : records_.links()) tie.connection->send(link);
  for (const auto& [rank, absence] : records_.absences()) tie.connection->send(absence);
  tie.gets_records = true;
}

void Collection::dismiss(const Goodbye& goodbye) {
  for (const Tie& tie : ties_) tie.connection->send(goodbye);
}

// A host that could not be called may still call. Where many are missing, no one has had the time to try them all.
bool Collection::is_awaited(Rank rank) const {
  const std::optional<HostRecord>& host = records_.hosts()[rank];
  const Absence* absence = records_.absence_of(rank);
  if (absence && absence->reason == Absence::Reason::lost) return false;
  if (host || seen_in_links_[rank]) return !host || !host->finished;
  if (absence && absence->is_unlike()) return false;
  return exchange_.now < exchange_.deadlines.join_by + (absence ? 2 : 4) * exchange_.deadlines.last_try;
}

// After a loss, the hosts behind it get time to find the top again, and an unlike host gets time to learn that it is.
bool Collection::is_complete() const {
  if (last_loss_ && exchange_.now < *last_loss_ + 2 * exchange_.deadlines.last_try) return false;
  for (std::size_t rank = 0; rank < exchange_.host_count(); ++rank) {
    if (is_awaited(static_cast<Rank>(rank))) return false;
  }
  return true;
}

}  // namespace gdr::fabric
