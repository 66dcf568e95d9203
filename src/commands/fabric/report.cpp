#include "base/phrases.hpp"
#include "commands/fabric/fabric.hpp"

namespace gdr::fabric {
namespace {

std::string achievement_of(const RunFacts& facts) {
  const Run& run = facts.run;
  return say("{} memory crossed {} of {}", run.wishes.gpu_memory ? "GPU" : "host",
             counted(std::ranges::count_if(facts.links, &TestedLink::works), "link"),
             run.whole ? counted(run.names.size(), "host") : "this host");
}

// A launcher that shows each task one GPU leaves most rails out of scope.
Strings caveats_of(const RunFacts& facts) {
  const std::vector<const HostRecord*> hosts = facts.known_hosts();
  const auto rails_left_out = [](const HostRecord* host) { return host->rails_on_host - std::ssize(host->rails); };
  const auto narrowest = std::ranges::max_element(hosts, {}, rails_left_out);
  if (narrowest == hosts.end() || rails_left_out(*narrowest) <= 0) return {};
  return {say("{} of {} rails", (*narrowest)->rails.size(), (*narrowest)->rails_on_host)};
}

}  // namespace

RunReport report_on(Run run, const Policy& policy) {
  RunFacts facts(std::move(run), policy);
  for (const Check& check : registry()) {
    if (!check.run_between_hosts) continue;
    check.run_between_hosts(facts);
    for (Finding& finding : facts.findings) {
      if (finding.check.empty()) finding.check = check.id;
    }
  }
  const Verdict at_best = facts.run.wishes.gpu_memory ? Verdict::ready : Verdict::likely_ready;
  Case found{.findings = std::exchange(facts.findings, {}),
             .supported = facts.all_proven ? at_best : Verdict::unknown,
             .achievement = achievement_of(facts),
             .caveats = caveats_of(facts),
             .name_subjects = [](const Finding& finding) { return Strings{folded_hosts(finding.subjects)}; }};
  return {judge(std::move(found), policy), std::move(facts)};
}

Subjects RunReport::suspects() const {
  Subjects ends;
  for (const Finding& finding : findings) {
    if (finding.status == Status::fail) append<Subject>(ends, facts.ends_of(finding));
  }
  facts.sort_by_rank(ends);
  return ends;
}

}  // namespace gdr::fabric
