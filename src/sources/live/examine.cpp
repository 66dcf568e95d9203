#include <ctime>

#include "base/errors.hpp"
#include "base/timestamps.hpp"
#include "sources/live/files/observer.hpp"
#include "sources/live/libraries/libraries.hpp"
#include "sources/live/proof/prover.hpp"

namespace gdr {
namespace {

struct PassRules {
  Seconds patience{};  // for any one question
  Priority priority = Priority::normal;
  bool resumes = false;  // after a read that blocks or crashes, a new worker goes on with the rest
};

PassRules rules_for(Pass pass, const Policy& policy) {
  const Seconds timeout(policy.timeout);
  // A library can be run only once this pass has found it.
  const Priority software = policy.proved.empty() ? Priority::background : Priority::normal;
  switch (pass) {
    case Pass::layout:
    case Pass::settings: return {.patience = timeout / 4, .resumes = true};
    case Pass::registers: return {.patience = timeout / 4, .priority = Priority::background, .resumes = true};
    // Unpacking a large module takes seconds.
    case Pass::software: return {.patience = timeout / 2, .priority = software, .resumes = true};
    // The counters and the kernel's log only add detail, and are not worth a long wait.
    default: return {.patience = std::max(Seconds(0.5), timeout / 20)};
  }
}

// Runs the passes over the machine's files, and the live proof beside them.
class Examiner {
 public:
  explicit Examiner(const Examination& examination)
      : examination_(examination),
        recording_{.source = examination.source, .time = format_time(std::time(nullptr))},
        supervisor_(recording_, examination) {}

  Recording run() {
    run_pass(Pass::layout);
    Node node = read_node(recording_);
    if (!choose_user(node) || !has_time()) return std::move(recording_);
    if (std::ranges::any_of(node.nics, &Nic::is_virtual)) {
      run_pass(Pass::settings);
      // Only the proof's plan needs the settings this early.
      if (examination_.source->calls_drivers) node = read_node(recording_);
    }
    read_and_prove(node);
    return std::move(recording_);
  }

 private:
  struct Reading {
    PassRules rules;
    Supervisor::Id worker = 0;
  };

  void read_and_prove(const Node& node) {
    Prover prover(supervisor_, recording_, node, examination_, user_);
    const auto prove_until = [&](const std::function<bool()>& enough) {
      while (!enough()) {
        wait();
        pass_on_libraries(prover);
        prover.advance();
      }
    };
    prover.advance();
    for (const Pass pass : {Pass::counters, Pass::kernel_log, Pass::registers, Pass::software}) start_pass(pass);
    if (examination_.source->calls_drivers) {
      prove_until(
          [&] { return prover.has_moved_bytes() && !is_reading(Pass::counters) && !is_reading(Pass::kernel_log); });
      start_pass(Pass::counters_after);
      start_pass(Pass::kernel_log_after);
    }
    prove_until([&] { return prover.done() && readings_.empty() && !supervisor_.has_workers(); });
  }

  // Returns false where the user is still unknown. Nothing more is done then, so that no proof runs as root in that
  // user's place.
  bool choose_user(const Node& node) {
    const std::string& name = examination_.policy.user;
    if (name.empty()) return true;
    if (node.account.absent()) throw Refusal(Exit::usage, say("--user: there is no user '{}'", name));
    if (!node.account.known()) {
      supervisor_.note({.call = "looking up the user", .detail = "no answer"});
      return false;
    }
    const bool is_another = examination_.source->shows_a_process && node.account->uid != geteuid();
    if (is_another && geteuid() != 0) throw Refusal(Exit::usage, "--user: only root can ask for another user");
    if (is_another) user_ = *node.account;
    return true;
  }

  void run_pass(Pass pass) {
    start_pass(pass);
    while (is_reading(pass)) wait();
  }

  void start_pass(Pass pass) {
    if (pass == Pass::layout || has_time()) start_reading(pass, rules_for(pass, examination_.policy));
  }

  void start_reading(Pass pass, const PassRules& rules) {
    constexpr Seconds least_patience{0.25};
    const Supervisor::Id worker = supervisor_.start(
        {.body = [this, pass](Channel& channel) { observe(channel, examination_, std::move(recording_), pass); },
         .user = runs_as_job_user(pass) ? user_ : std::nullopt,
         .patience = std::max(rules.patience, least_patience),
         .decides_verdict = false,
         .priority = rules.priority});
    readings_[pass] = {.rules = rules, .worker = worker};
  }

  // A failing device has many files that block, so each worker that resumes a pass has less patience than the last.
  void wait() {
    supervisor_.wait();
    for (auto [pass, reading] : std::map(readings_)) {
      const Ending* ending = supervisor_.ending(reading.worker);
      if (!ending) continue;
      readings_.erase(pass);
      if (!has_time() || !ending->open_question || !reading.rules.resumes) continue;
      reading.rules.patience /= 4;
      start_reading(pass, reading.rules);
    }
  }

  // Which libraries are installed is known once the pass over the software has ended.
  void pass_on_libraries(Prover& prover) {
    if (!examination_.source->calls_drivers || is_reading(Pass::software) || node_with_libraries_) return;
    const Node& node = node_with_libraries_.emplace(read_node(recording_));
    prover.learn_libraries(node);
    if (!has_time() || !has_unversioned_libraries(node)) return;
    supervisor_.start({.body = [&node](Channel& channel) { ask_library_versions(channel, node); },
                       .user = user_,
                       .patience = supervisor_.share_of_timeout(0.25),
                       .decides_verdict = false,
                       .priority = Priority::background});
  }

  bool is_reading(Pass pass) const { return readings_.contains(pass); }
  bool has_time() const { return supervisor_.time_left() > Seconds(0); }

  const Examination& examination_;
  Recording recording_;
  Supervisor supervisor_;
  std::optional<Account> user_;
  std::map<Pass, Reading> readings_;
  std::optional<Node> node_with_libraries_;
};

}  // namespace

Recording examine(const Examination& examination) { return Examiner(examination).run(); }

}  // namespace gdr
