#include "diagnose/steps.hpp"
#include "gdr/base/phrases.hpp"
#include "gdr/model/gpu_traits.hpp"

namespace gdr {
namespace {

using State = RouteState::State;

// How far one default pair goes towards a pass.
Verdict pair_verdict(const Facts& facts, const PairState& pair) {
  const auto any_route = [&](State state) {
    return pair.routes[Route::dmabuf].state == state || pair.routes[Route::peermem].state == state;
  };
  if (!facts.live()) {
    const Port* port = pair.nic->best_port();
    const bool link_seen = port && port->active() && pair.nic->link_usable();
    const bool driver_seen = facts.node.module("nvidia").loaded() && !lacks_driver(facts.node, *pair.gpu);
    return any_route(State::plausible) && link_seen && driver_seen ? Verdict::likely_ready : Verdict::unknown;
  }
  const PairTrial& trial = facts.trial(pair);
  const bool both_tried = trial.routes[Route::dmabuf].outcome != Outcome::untested &&
                          trial.routes[Route::peermem].outcome != Outcome::untested;
  if (!both_tried) return Verdict::unknown;
  if (any_route(State::works)) return Verdict::ready;
  const bool no_loopback = pair.nic->family == NicFamily::efa && pair.nic->link_usable();
  return no_loopback && any_route(State::registers) ? Verdict::likely_ready : Verdict::unknown;
}

// What the evidence supports, if no finding stands in the way; and the GPUs that hold it back.
std::pair<Verdict, Strings> evidence_supports(const Facts& facts) {
  Verdict verdict = facts.plan.gpus.empty() ? Verdict::unknown : Verdict::ready;
  Strings unproven;
  for (const Gpu* gpu : facts.plan.gpus) {
    std::optional<Verdict> least;
    for (const PairState& pair : facts.pairs_of(*gpu)) {
      if (pair.is_default) least = std::max(least.value_or(Verdict::ready), pair_verdict(facts, pair));
    }
    if (least.value_or(Verdict::unknown) == Verdict::unknown) unproven.push_back(gpu->pci);
    verdict = std::max(verdict, least.value_or(Verdict::unknown));
  }
  return {verdict, unproven};
}

Finding unexplained_gap(const Facts& facts, const Strings& gpus) {
  const Node& node = facts.node;
  Finding finding{.code = Code::not_observed, .status = Status::unknown, .subjects = gpus, .check = "proof.transfer"};
  const auto note = [&](const auto& fact, const char* path) {
    if (!fact.known())
      finding.evidence.push_back({fact.source().empty() ? path : fact.source(), "missing or unreadable"});
  };
  note(node.module("nvidia_peermem").running, "/proc/modules");
  note(node.driver.flavour, "/proc/driver/nvidia/version");
  note(node.stack.verbs_running, "/sys/class/infiniband_verbs");
  for (const Pair& pair : facts.plan.default_pairs()) {
    if (finding.evidence.size() < 4)
      note(pair.nic->best_port() ? pair.nic->best_port()->state : Answer(), "the NIC's ports");
  }
  const Strings missing = collect(finding.evidence, [](const Evidence& evidence) { return evidence.source; });
  finding.message = facts.live() ? "No transfer was completed for a GPU in scope, and nothing that was seen says why."
                    : missing.empty() ? "Files do not show whether this NIC's driver has a route to GPU memory."
                                      : say("No route to GPU memory could be confirmed without {}.", some_of(missing));
  return finding;
}

template <class Test>
std::optional<std::size_t> first_cause(const Report& report, Test test) {
  const auto rank = [&](std::size_t index) {
    const Finding& finding = report.findings[index];
    if (finding.status == Status::fail) return std::pair(finding.secondary, finding.scope == Scope::process);
    return std::pair(finding.code == Code::not_observed, finding.secondary);
  };
  std::optional<std::size_t> best;
  for (std::size_t i = 0; i < report.findings.size(); ++i) {
    if (test(report.findings[i]) && (!best || rank(i) < rank(*best))) best = i;
  }
  return best;
}

}  // namespace

void decide_verdict(Report& report) {
  const Facts& facts = *report.facts;
  const auto settle = [&](Verdict verdict, auto test) {
    report.verdict = verdict;
    report.root_index = first_cause(report, test);
    return report.root_index.has_value();
  };
  const auto fails = [](const Finding& finding) { return finding.status == Status::fail; };
  const auto counts = [&](const Finding& finding) {
    return fails(finding) && !(facts.policy.node_scope && finding.scope == Scope::process);
  };
  if (settle(Verdict::not_ready, counts) || settle(Verdict::unknown, fails)) return;

  const auto [supported, unproven] = evidence_supports(facts);
  const auto leaves_doubt = [](const Finding& finding) {
    return finding.status == Status::unknown && !finding.secondary;
  };
  report.verdict = supported;
  if (supported != Verdict::unknown && std::ranges::none_of(report.findings, leaves_doubt)) return;
  const auto explains = [](const Finding& finding) {
    return finding.ignored || (finding.status == Status::unknown && finding.code != Code::acs_unreadable);
  };
  if (settle(Verdict::unknown, explains)) return;
  report.root_index = report.findings.size();
  report.findings.push_back(unexplained_gap(facts, unproven));
}

int Report::exit_status() const {
  const FailOn fail_on = facts->policy.fail_on;
  if (fail_on == FailOn::never) return 0;
  if (verdict == Verdict::unknown) return 2;
  const bool warned = std::ranges::count(findings, Status::warn, &Finding::status) > 0;
  return verdict == Verdict::not_ready || (warned && fail_on == FailOn::warn) ? 1 : 0;
}

}  // namespace gdr
