#include "base/phrases.hpp"
#include "checks/gpu/gpu_traits.hpp"
#include "core/steps.hpp"

namespace gdr {
namespace {

using State = RouteState::State;

Verdict pair_verdict_from_files(const Node& node, const PairState& pair) {
  const Port* port = pair.nic->best_port();
  const bool link_seen = port && port->active() && pair.nic->link_usable();
  const bool driver_seen = node.module("nvidia").loaded() && !lacks_driver(node, *pair.gpu);
  return pair.any_route_is(State::plausible) && link_seen && driver_seen ? Verdict::likely_ready : Verdict::unknown;
}

// A route that was never tried might have delivered wrong bytes.
Verdict pair_verdict_from_calls(const Facts& facts, const PairState& pair) {
  const auto untried = [&](Route route) {
    return pair.routes[route].offered() && facts.trial(pair).routes[route].outcome == Outcome::untested;
  };
  if (std::ranges::any_of(all_routes, untried)) return Verdict::unknown;
  if (pair.works()) return Verdict::ready;
  const bool excused = !why_no_transfer(facts, *pair.nic).empty();
  return excused && pair.any_route_is(State::registers) ? Verdict::likely_ready : Verdict::unknown;
}

// What the evidence supports, if no finding stands in the way.
struct Support {
  Verdict verdict = Verdict::ready;
  Strings unproven_gpus;
  std::string caveat;
};

Support support_in_evidence(const Facts& facts) {
  Support support{.verdict = facts.plan.gpus.empty() ? Verdict::unknown : Verdict::ready};
  for (const Gpu* gpu : facts.plan.gpus) {
    std::optional<Verdict> weakest;
    for (const PairState& pair : facts.pairs_of(*gpu)) {
      if (!pair.is_default) continue;
      const Verdict verdict =
          facts.live() ? pair_verdict_from_calls(facts, pair) : pair_verdict_from_files(facts.node, pair);
      weakest = std::max(weakest.value_or(Verdict::ready), verdict);
      if (verdict != Verdict::likely_ready) continue;
      support.caveat =
          facts.live() ? why_no_transfer(facts, *pair.nic) : "only files were read, and no transfer was tried";
    }
    if (weakest.value_or(Verdict::unknown) == Verdict::unknown) support.unproven_gpus.push_back(gpu->pci);
    support.verdict = std::max(support.verdict, weakest.value_or(Verdict::unknown));
  }
  return support;
}

std::vector<Evidence> unseen_files(const Facts& facts) {
  constexpr std::size_t most = 4;
  const Node& node = facts.node;
  std::vector<Evidence> unseen;
  const auto note = [&](const auto& fact, const char* usual_source) {
    if (fact.known() || unseen.size() >= most) return;
    unseen.push_back({fact.source().empty() ? usual_source : fact.source(), "missing or unreadable"});
  };
  note(node.module("nvidia").running, "/proc/modules");
  note(node.driver.flavour, "/proc/driver/nvidia/version");
  note(node.stack.verbs_running, "/sys/class/infiniband_verbs");
  for (const Pair& pair : facts.plan.default_pairs()) {
    const Port* port = pair.nic->best_port();
    note(port ? port->state : Answer(), "the NIC's ports");
  }
  return unseen;
}

Finding unexplained_gap(const Facts& facts, const Strings& gpus) {
  Finding finding{.code = Code::not_observed,
                  .status = Status::unknown,
                  .subjects = gpus,
                  .evidence = unseen_files(facts),
                  .check = proof_check};
  const Strings missing = collect(finding.evidence, [](const Evidence& evidence) { return evidence.source; });
  if (facts.live()) {
    finding.message = "No transfer was completed for a GPU, and nothing that was seen says why.";
    finding.headline = "no transfer was completed";
    return finding;
  }
  finding.headline = "files do not show a route to GPU memory";
  if (missing.empty()) {
    finding.message = "Files do not show whether this NIC's driver has a route to GPU memory.";
  } else {
    finding.message = say("No route to GPU memory could be confirmed without {}.", some_of(missing));
  }
  return finding;
}

// Lower comes first, and check order breaks ties. Among failures, the node's come before this process's. Among gaps,
// one with a name of its own comes before a bare not-observed.
std::pair<bool, bool> rank_as_cause(const Finding& finding) {
  if (finding.status == Status::fail) return {finding.secondary, finding.scope == Scope::process};
  return {finding.code == Code::not_observed, finding.secondary};
}

template <class Test>
std::optional<std::size_t> first_cause(const std::vector<Finding>& findings, Test is_candidate) {
  std::optional<std::size_t> best;
  for (std::size_t i = 0; i < findings.size(); ++i) {
    if (!is_candidate(findings[i])) continue;
    if (!best || rank_as_cause(findings[i]) < rank_as_cause(findings[*best])) best = i;
  }
  return best;
}

bool is_failure(const Finding& finding) { return finding.status == Status::fail; }

// Wrong bytes rule out `ready`, even where the site ignores them and other bytes were right.
bool leaves_doubt(const Finding& finding) {
  return finding.code == Code::data_corrupt || (finding.status == Status::unknown && !finding.secondary);
}

// An ignored fault still says why nothing was proven.
bool explains_a_gap(const Finding& finding) {
  const Status status = finding.status_before_ignoring.value_or(finding.status);
  return finding.bears_on_verdict() && (status == Status::unknown || status == Status::fail);
}

void decide_without_failure(Report& report) {
  const Support support = support_in_evidence(*report.facts);
  report.verdict = std::ranges::any_of(report.findings, leaves_doubt) ? Verdict::unknown : support.verdict;
  if (report.verdict == Verdict::likely_ready) report.caveat = support.caveat;
  if (report.verdict != Verdict::unknown) return;
  report.root_index = first_cause(report.findings, explains_a_gap);
  if (report.root_index) return;
  report.root_index = report.findings.size();
  report.findings.push_back(unexplained_gap(*report.facts, support.unproven_gpus));
}

}  // namespace

void decide_verdict(Report& report) {
  const auto counts_against_node = [&](const Finding& finding) {
    return is_failure(finding) && !(report.facts->policy.node_scope && finding.scope == Scope::process);
  };
  if (const auto fault = first_cause(report.findings, counts_against_node)) {
    report.verdict = Verdict::not_ready;
    report.root_index = fault;
  } else if (const auto own_fault = first_cause(report.findings, is_failure)) {
    report.verdict = Verdict::unknown;
    report.root_index = own_fault;
  } else {
    decide_without_failure(report);
  }
}

int Report::exit_status() const {
  const FailOn fail_on = facts->policy.fail_on;
  if (fail_on == FailOn::never) return 0;
  if (verdict == Verdict::unknown) return 2;
  const bool warned = std::ranges::count(findings, Status::warn, &Finding::status) > 0;
  return verdict == Verdict::not_ready || (warned && fail_on == FailOn::warn) ? 1 : 0;
}

}  // namespace gdr
