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
    : exchange_(exchange), records_(exchange.host_count()), seen_in_links_(exchange.host_count()) {
  for (const Rank collector : collectors_of(exchange.identity.rank)) collectors_.push_back(collector);
  call_next_collector();
}

void Collection::call_next_collector() {
  upward_.reset();
  upward_has_all_ = false;
  if (collectors_.empty()) return;
  upward_ = std::make_unique<Connection>(exchange_, collectors_.front(), Purpose::reporting);
  collectors_.pop_front();
}

void Collection::adopt(std::unique_ptr<Connection> call) { below_.push_back(std::move(call)); }

void Collection::file(const Note& note) {
  if (!add_note(records_, note)) return;
  if (const auto* link = std::get_if<LinkRecord>(&note)) seen_in_links_[link->to.rank] = true;
  if (upward_has_all_) upward_->send(note);
}

void Collection::step() {
  for (const std::unique_ptr<Connection>& call : below_) step_below(*call);
  std::erase_if(below_, [](const std::unique_ptr<Connection>& call) { return call->is_over(); });
  if (upward_ && !dismissed_) step_upward();
}

void Collection::step_below(Connection& call) {
  call.step();
  while (const std::optional<Note> note = call.take()) file(*note);
  if (call.is_over() && records_.hosts()[call.peer()]) file(*call.absence());
}

// The hosts of a run stop waiting for latecomers together, or the last to start would be too late with its records.
void Collection::step_upward() {
  upward_->step();
  if (upward_->is_open()) {
    exchange_.deadlines.join_by = std::min(exchange_.deadlines.join_by, upward_->peers_join_by());
    if (!upward_has_all_) send_all();
  }
  while (const std::optional<Note> note = upward_->take()) {
    if (const auto* goodbye = std::get_if<Goodbye>(&*note)) {
      dismissed_ = true;
      report_file_of_first_ = goodbye->report_file;
    }
  }
  if (dismissed_ || !upward_->is_over()) return;
  const Absence absence = *upward_->absence();
  absent_collectors_.push_back(absence);
  call_next_collector();
  file(absence);
}

// A collector that was lost may have taken records with it, so the next one gets them all.
void Collection::send_all() {
  for (const std::optional<HostRecord>& host : records_.hosts()) {
    if (host) upward_->send(*host);
  }
  for (const LinkRecord& link : records_.links()) upward_->send(link);
  for (const auto& [rank, absence] : records_.absences()) upward_->send(absence);
  upward_has_all_ = true;
}

// A host whose own time has run out just leaves, and those below it turn to another.
void Collection::dismiss(const std::string& report_file) {
  if (!is_top() && !dismissed_) return;
  for (const std::unique_ptr<Connection>& call : below_) call->send(Goodbye{report_file});
}

// Where many hosts in a row are missing, no one has tried them all. Those are waited for until every host whose
// collector is missing has had time to find another.
bool Collection::is_complete() const {
  if (!is_top()) return dismissed_;
  const bool too_late_to_join = exchange_.now > exchange_.deadlines.join_by + 4 * exchange_.deadlines.last_try;
  for (std::size_t rank = 0; rank < records_.hosts().size(); ++rank) {
    const std::optional<HostRecord>& host = records_.hosts()[rank];
    const auto absence = records_.absences().find(static_cast<Rank>(rank));
    const bool absent = absence != records_.absences().end();
    const bool took_part = host || seen_in_links_[rank];
    const bool has_left = (host && host->finished) || (absent && absence->second.reason == Absence::Reason::lost);
    const bool awaited = took_part ? !has_left : !absent && !too_late_to_join;
    if (awaited) return false;
  }
  return true;
}

std::size_t Collection::hosts_finished() const {
  const auto finished = [](const std::optional<HostRecord>& host) { return host && host->finished; };
  return static_cast<std::size_t>(std::ranges::count_if(records_.hosts(), finished));
}

}  // namespace gdr::fabric
