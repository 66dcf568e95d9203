// What a node's facts support, and the words in which the summary says so.
#include "base/phrases.hpp"
#include "checks/gpu/gpu_traits.hpp"
#include "core/report.hpp"

namespace gdr {
namespace {

using State = RouteState::State;

Verdict pair_verdict_from_files(const Node& node, const PairState& pair) {
  const bool link_seen = pair.nic->port().active() && pair.nic->link_usable();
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
  for (const Pair& pair : facts.plan.default_pairs()) note(pair.nic->port().state, "the NIC's ports");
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

// "2 of 8 GPUs", or "8 GPUs" where that is all of them.
std::string share_of_gpus(const Node& node, std::size_t part) {
  return part < node.gpus.size() ? say("{} of {}", part, counted(node.gpus.size(), "GPU")) : counted(part, "GPU");
}

Strings name_devices(const Node& node, const Finding& finding) {
  const std::vector<Gpu> gpus = filter(node.gpus, [&](const Gpu& gpu) { return has(finding.subjects, gpu.pci); });
  const Strings others = filter(finding.subjects.texts(), [&](const std::string& subject) {
    return std::ranges::count(gpus, subject, &Gpu::pci) == 0;
  });
  if (gpus.size() > 1) return {share_of_gpus(node, gpus.size())};
  if (gpus.empty()) return list_in_summary(others);
  const std::string number = say("GPU{}", gpus[0].index);
  Strings phrases{say("{} {}", number, gpus[0].pci), number};
  if (!others.empty()) phrases.insert(phrases.begin(), say("{}, {}", number, others[0]));
  return phrases;
}

// The libraries that will not use what the node can do.
Strings library_caveats(const Facts& facts) {
  for (const UsesGdr answer : {UsesGdr::no, UsesGdr::partly}) {
    Strings titles;
    for (const Consumer& library : facts.consumers) {
      if (library.wanted && library.uses_gdr == answer) titles.emplace_back(library.title);
    }
    if (titles.empty()) continue;
    return {say("{} {}", join(titles, ", "), answer == UsesGdr::no ? "will not use GDR" : "partly without GDR")};
  }
  return {};
}

}  // namespace

void judge_node(Report& report) {
  const Facts& facts = *report.facts;
  const Support support = support_in_evidence(facts);
  const std::string gpus = share_of_gpus(facts.node, facts.plan.gpus.size());
  const char* shortfall = facts.live() ? "transfer not proven" : "no transfer tried";
  Case found{
      .findings = std::move(report.findings),
      .supported = support.verdict,
      .gap = unexplained_gap(facts, support.unproven_gpus),
      .achievement = support.verdict == Verdict::ready ? "bytes compared on " + gpus : say("{}, {}", gpus, shortfall),
      .caveats = library_caveats(facts),
      .name_subjects = [&](const Finding& finding) { return name_devices(facts.node, finding); }};
  static_cast<Ruling&>(report) = judge(std::move(found), facts.policy);
  if (report.verdict == Verdict::likely_ready) report.why_only_likely = support.caveat;
}

}  // namespace gdr
