#include "commands/fabric/protocol/participant.hpp"

#include <list>
#include <numeric>

#include "commands/fabric/protocol/collection.hpp"
#include "commands/fabric/protocol/visit.hpp"

namespace gdr::fabric {

class Participant::Parts {
 public:
  Parts(Identity identity, HostRecord host, Wishes wishes, Deadlines deadlines, Network& network, Workers& workers)
      : exchange_{std::move(identity), deadlines, network},
        context_{.host = std::move(host), .wishes = wishes, .queues = WorkerQueues(workers)},
        own_(exchange_.host_count()) {}

  void step(Seconds now) {
    exchange_.now = now;
    if (!collection_) begin();
    answer_calls();
    // What one visit frees, another may be waiting for.
    for (int pass = 0; pass < 2; ++pass) {
      for (Visit& visit : visits_) visit.step();
      context_.queues.step();
    }
    file_what_was_learned();
    if (stage_ == Stage::first_round && first_round_is_over()) begin_second_round();
    if (stage_ == Stage::second_round && !is_leading()) finish();
    collection_->step();
  }

  bool over() const {
    const Deadlines& deadlines = exchange_.deadlines;
    return collection_->is_complete() ||
           exchange_.now >= (collection_->is_top() ? deadlines.report_by : deadlines.leave_by);
  }

  std::string progress() const {
    const Strings& names = exchange_.identity.names;
    for (const Rank partner : partners()) {
      if (!own_.hosts()[partner] && !own_.absences().contains(partner)) return say("{} to join", names[partner]);
    }
    if (stage_ != Stage::finished) return say("the tests of this host ({} links done)", own_.links().size());
    if (!collection_->is_top()) return "the other hosts";
    return say("the other hosts ({} of {} done)", collection_->hosts_finished(), names.size());
  }

  Run result() const {
    const bool whole = collection_->is_top();
    Run run{exchange_.identity.names, exchange_.identity.rank, whole, context_.wishes,
            whole ? collection_->records() : own_};
    for (const Absence& absence : collection_->absent_collectors()) run.records.add(absence);
    // The links with a partner whose own records never arrived still count.
    for (const std::optional<HostRecord>& partner : own_.hosts()) {
      if (partner) run.records.add(*partner);
    }
    for (const LinkRecord& link : own_.links()) run.records.add(link);
    run.records.sort_links();
    return run;
  }

  Collection& collection() { return *collection_; }

 private:
  enum class Stage { first_round, second_round, finished };

  Rank rank() const { return exchange_.identity.rank; }

  Ranks partners() const {
    Ranks all = partners_called_by(rank(), exchange_.host_count());
    append(all, partners_calling(rank(), exchange_.host_count()));
    return all;
  }

  void begin() {
    began_ = exchange_.now;
    collection_.emplace(exchange_);
    record(context_.host);
    std::vector<std::size_t> all_rails(context_.host.rails.size());
    std::iota(all_rails.begin(), all_rails.end(), 0);
    for (const Rank partner : partners_called_by(rank(), exchange_.host_count()))
      lead(partner, Purpose::first_round, all_rails);
  }

  void lead(Rank partner, Purpose purpose, const std::vector<std::size_t>& rails) {
    visits_.emplace_back(context_, std::make_unique<Connection>(exchange_, partner, purpose), rails);
  }

  void record(const Note& note) {
    add_note(own_, note);
    collection_->file(note);
  }

  // A host of the run says hello at once. So the oldest stranger makes room, and strangers cannot keep a host out.
  void answer_calls() {
    for (std::size_t accepted = 0; accepted < most::strangers / 2; ++accepted) {
      std::unique_ptr<Stream> stream = exchange_.network.accept();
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
      } else if (call->absence()) {
        record(*call->absence());
      }
    }
    std::erase_if(strangers_, [](const std::unique_ptr<Connection>& call) { return !call || call->is_over(); });
  }

  // Each host sends up its own record and the links that it led.
  void file_what_was_learned() {
    for (const Note& note : context_.learned) {
      add_note(own_, note);
      const auto* link = std::get_if<LinkRecord>(&note);
      if (std::holds_alternative<Absence>(note) || (link && link->from.rank == rank())) collection_->file(note);
    }
    context_.learned.clear();
  }

  bool is_leading() const {
    return std::ranges::any_of(visits_, [](const Visit& visit) { return visit.leads() && !visit.is_done(); });
  }

  bool has_called(Rank partner) const {
    return std::ranges::any_of(visits_, [&](const Visit& visit) { return visit.peer() == partner && visit.has_met(); });
  }

  bool first_round_is_over() {
    const Deadlines& deadlines = exchange_.deadlines;
    const bool too_late_to_join = exchange_.now > std::max(deadlines.join_by, began_ + deadlines.last_try);
    bool all_accounted_for = true;
    for (const Rank partner : partners_calling(rank(), exchange_.host_count())) {
      if (has_called(partner) || own_.absences().contains(partner)) continue;
      all_accounted_for = false;
      if (too_late_to_join) record(Absence{.rank = partner, .reason = Absence::Reason::silent});
    }
    const auto under_way = [](const Visit& visit) {
      return visit.purpose() == Purpose::first_round && !visit.is_done();
    };
    return all_accounted_for && std::ranges::none_of(visits_, under_way);
  }

  // A rail that has not passed with every partner is tried with others, to tell which end is at fault and to join
  // the hosts on either side of a missing one.
  void begin_second_round() {
    stage_ = Stage::second_round;
    std::map<std::size_t, std::size_t> passes;  // by rail
    for (const LinkRecord& link : own_.links()) {
      const LinkEnd& own_end = link.from.rank == rank() ? link.from : link.to;
      if (link.round == 1 && !link.cross_rail && !link.failure) ++passes[own_end.rail];
    }
    std::vector<std::size_t> doubtful;
    for (std::size_t rail = 0; rail < context_.host.rails.size(); ++rail) {
      if (context_.host.rails[rail].usable && passes[rail] < partners().size()) doubtful.push_back(rail);
    }
    if (doubtful.empty()) return;
    for (const Rank spare : spare_partners(rank(), exchange_.host_count()))
      lead(spare, Purpose::second_round, doubtful);
  }

  // It goes on serving others until the run is over.
  void finish() {
    stage_ = Stage::finished;
    HostRecord host = context_.host;
    host.finished = true;
    record(host);
  }

  Exchange exchange_;
  VisitContext context_;
  Records own_;  // its links, and the hosts at their other ends
  std::optional<Collection> collection_;
  std::deque<std::unique_ptr<Connection>> strangers_;
  std::list<Visit> visits_;
  Stage stage_ = Stage::first_round;
  Seconds began_{0};
};

Participant::Participant(Identity identity, HostRecord host, Wishes wishes, Deadlines deadlines, Network& network,
                         Workers& workers)
    : parts_(std::make_unique<Parts>(std::move(identity), std::move(host), wishes, deadlines, network, workers)) {}

Participant::~Participant() = default;

void Participant::step(Seconds now) { parts_->step(now); }
bool Participant::over() const { return parts_->over(); }
std::string Participant::progress() const { return parts_->progress(); }
Run Participant::result() const { return parts_->result(); }
const std::string& Participant::report_file_of_first() const { return parts_->collection().report_file_of_first(); }
void Participant::dismiss(const std::string& report_file) { parts_->collection().dismiss(report_file); }

}  // namespace gdr::fabric
