#include "commands/fabric/protocol/participant.hpp"

#include <numeric>

namespace gdr::fabric {

Participant::Participant(Identity identity, HostRecord host, Wishes wishes, Deadlines deadlines,
                         Surroundings surroundings)
    : exchange_{std::move(identity), deadlines, surroundings},
      context_{std::move(host), wishes, exchange_.host_count(), surroundings.workers},
      own_(exchange_.host_count()) {}

// A host that was suspended for nearly as long as the others wait counts as lost to them, and does no more.
void Participant::step(Seconds now) {
  was_stopped_ = was_stopped_ || (collection_ && now - exchange_.now > 0.8 * exchange_.deadlines.silence);
  if (was_stopped_) return;
  exchange_.now = now;
  if (!collection_) begin();
  answer_calls();
  // What one visit frees, another may be waiting for.
  for (int pass = 0; pass < 2; ++pass) {
    for (Visit& visit : visits_) visit.step();
    context_.turns.step();
  }
  file_what_was_learned();
  if (round_ == Round::first && first_round_is_over()) begin_second_round();
  // A host that has finished goes on serving others until the run is over.
  const auto is_leading = [](const Visit& visit) { return visit.leads() && !visit.is_done(); };
  if (round_ == Round::second && std::ranges::none_of(visits_, is_leading)) {
    round_ = Round::finished;
    record(Finish{rank(), exchange_.is_late()});
  }
  collection_->step();
}

// A smaller group that may share its file with a larger one lets that write first.
bool Participant::over() const {
  const Deadlines& deadlines = exchange_.deadlines;
  if (was_stopped_ || goodbye() || exchange_.now >= deadlines.leave_by) return true;
  if (!collection_->is_top()) return false;
  if (exchange_.identity.writes_a_file && !has_majority())
    return exchange_.now >= deadlines.report_by + deadlines.last_try / 2;
  return exchange_.now >= deadlines.report_by || collection_->is_complete();
}

bool Participant::has_majority() const {
  const std::size_t doubled = 2 * collection_->followers();
  return is_top() && (doubled > exchange_.host_count() || (doubled == exchange_.host_count() && rank() == 0));
}

std::string Participant::progress() const {
  const Strings& names = exchange_.identity.names;
  for (const Rank partner : partners()) {
    if (!own_.hosts()[partner] && !own_.absences().contains(partner)) return say("{} to join", names[partner]);
  }
  if (round_ != Round::finished) return say("the tests of this host ({} links done)", own_.links().size());
  return "the other hosts";
}

Run Participant::result() const {
  const bool whole = has_majority() || may_speak_for_a_minority();
  Run run{exchange_.identity.names, rank(), whole, context_.wishes, whole ? collection_->records() : own_};
  run.left_out = !whole && (was_stopped_ || is_top() || exchange_.is_late());
  for (const auto& [other, absence] : (is_top() ? collection_->records() : own_).absences()) run.records.add(absence);
  // The links with a partner whose own records never arrived still count.
  for (const std::optional<HostRecord>& partner : own_.hosts()) {
    if (partner) run.records.add(*partner);
  }
  for (const LinkRecord& link : own_.links()) run.records.add(link);
  // A partner that could not be called may have taken part all the same.
  if (goodbye() && goodbye()->all_came) run.records.forget_absences();
  run.records.sort_links();
  return run;
}

// Without a majority, a group reports on the run unless it knows of as many hosts outside it. A host alone cannot
// tell that it did not miss the run, unless the only other host has left it.
bool Participant::may_speak_for_a_minority() const {
  if (!is_top() || exchange_.is_late()) return false;
  const Records& records = collection_->records();
  std::size_t known = 0;
  bool knows_an_earlier_host = false;
  for (std::size_t index = 0; index < exchange_.host_count(); ++index) {
    const Absence* absence = records.absence_of(static_cast<Rank>(index));
    const bool is_unlike = absence && absence->is_unlike();
    const bool is_lost = absence && absence->reason == Absence::Reason::lost;
    if (!records.hosts()[index] && !own_.hosts()[index] && !is_unlike && !is_lost) continue;
    ++known;
    knows_an_earlier_host = knows_an_earlier_host || (index < rank() && !is_lost);
  }
  const std::size_t group = collection_->followers();
  if (group == 1 && (exchange_.host_count() > 2 || known == 1)) return false;
  return 2 * group > known || (2 * group == known && !knows_an_earlier_host);
}

void Participant::begin() {
  exchange_.began = exchange_.now;
  collection_.emplace(exchange_);
  record(context_.host);
  std::vector<std::size_t> all_rails(context_.host.rails.size());
  std::iota(all_rails.begin(), all_rails.end(), 0);
  lead(partners_called_by(rank(), exchange_.host_count()), Purpose::first_round, all_rails);
}

void Participant::lead(const Ranks& others, Purpose purpose, const std::vector<std::size_t>& rails) {
  for (const Rank other : others)
    visits_.emplace_back(context_, std::make_unique<Connection>(exchange_, other, purpose), rails);
}

void Participant::record(const Note& note) {
  add_note(own_, note);
  collection_->file(note);
}

// A host of the run sends its hello at once, so the oldest unidentified connection is closed where there are too many.
// Connections from others then cannot keep a host out.
void Participant::answer_calls() {
  for (std::size_t accepted = 0; accepted < most::strangers / 2; ++accepted) {
    std::unique_ptr<Stream> stream = exchange_.surroundings.network.accept();
    if (!stream) break;
    if (strangers_.size() == most::strangers) strangers_.pop_front();
    strangers_.push_back(std::make_unique<Connection>(exchange_, std::move(stream)));
  }
  for (std::unique_ptr<Connection>& call : strangers_) {
    call->step();
    if (call->was_open() && call->purpose() == Purpose::reporting) {
      collection_->adopt(std::move(call));
    } else if (call->was_open()) {
      visits_.emplace_back(context_, std::move(call));
    }
  }
  std::erase_if(strangers_, [](const std::unique_ptr<Connection>& call) { return !call || call->is_over(); });
}

// Each host sends up its own record and the links that it led.
void Participant::file_what_was_learned() {
  for (const Note& note : context_.learned) {
    add_note(own_, note);
    const auto* link = std::get_if<LinkRecord>(&note);
    if (std::holds_alternative<Absence>(note) || (link && link->from.rank == rank())) collection_->file(note);
  }
  context_.learned.clear();
}

bool Participant::first_round_is_over() {
  const Deadlines& deadlines = exchange_.deadlines;
  const bool too_late_to_join = exchange_.now > std::max(deadlines.join_by, exchange_.began + deadlines.last_try);
  bool all_accounted_for = true;
  for (const Rank partner : partners_calling(rank(), exchange_.host_count())) {
    const auto is_its_call = [&](const Visit& visit) { return visit.peer() == partner && visit.has_met(); };
    if (std::ranges::any_of(visits_, is_its_call) || own_.absences().contains(partner)) continue;
    all_accounted_for = false;
    if (too_late_to_join) record(Absence{.rank = partner, .reason = Absence::Reason::silent, .seen_by = rank()});
  }
  const auto under_way = [](const Visit& visit) { return visit.purpose() == Purpose::first_round && !visit.is_done(); };
  return all_accounted_for && std::ranges::none_of(visits_, under_way);
}

// A rail that has not passed with every partner is tried with others, to tell which end is at fault and to join
// the hosts on either side of a missing one.
void Participant::begin_second_round() {
  round_ = Round::second;
  std::map<std::size_t, std::size_t> passes;  // by rail
  for (const LinkRecord& link : own_.links()) {
    const LinkEnd& own_end = link.from.rank == rank() ? link.from : link.to;
    if (link.round == 1 && !link.cross_rail && !link.failure) ++passes[own_end.rail];
  }
  std::vector<std::size_t> doubtful;
  for (std::size_t rail = 0; rail < context_.host.rails.size(); ++rail) {
    if (context_.host.rails[rail].usable && passes[rail] < partners().size()) doubtful.push_back(rail);
  }
  if (!doubtful.empty()) lead(spare_partners(rank(), exchange_.host_count()), Purpose::second_round, doubtful);
}

}  // namespace gdr::fabric
