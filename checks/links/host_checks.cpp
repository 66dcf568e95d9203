// What the hosts' own checks found, and which hosts have less than the others.
#include "base/phrases.hpp"
#include "checks/links/run_facts.hpp"

namespace gdr::fabric {
namespace {

// Another host's fix is text from outside, and for that host alone, so none of it can be run by pasting.
Fix fix_for_another_host(const Fix& fix) {
  Strings steps{"# Run gdr-doctor on the hosts named for the details. On the first of them, it advises:"};
  append(steps, all_held_back(fix.steps));
  return {.steps = steps,
          .reboot = fix.reboot,
          .alternative = all_held_back(fix.alternative),
          .steps_mention_reboot = fix.steps_mention_reboot};
}

struct OwnFinding {
  const std::string* host;
  const Finding* finding;
};

// One finding for all hosts that have it. Where their messages differ, those become its evidence.
Finding merge_own_findings(const std::vector<OwnFinding>& alike) {
  constexpr std::size_t most_locations = 16;
  const Finding& first = *alike.front().finding;
  const auto same_words = [&](const OwnFinding& own) { return own.finding->message == first.message; };
  const bool one_message = std::ranges::all_of(alike, same_words);
  Finding merged = first;
  merged.weighed = true;
  merged.subjects.clear();
  merged.evidence.clear();
  merged.locations.clear();
  merged.headline.clear();
  merged.fix = fix_for_another_host(first.fix);
  merged.caveat = alike.size() == 1 && !first.caveat.empty() ? say("{} {}", *alike.front().host, first.caveat) : "";
  if (!one_message) merged.message = say("The hosts' own checks say: {}.", entry(first.code).title);
  for (const auto& [host, finding] : alike) {
    if (finding->subjects.empty()) merged.subjects.emplace_back("", *host);
    for (const Subject& subject : finding->subjects) merged.subjects.emplace_back(subject.device, *host);
    for (const Location& location : finding->locations) {
      if (merged.locations.size() < most_locations) merged.locations.emplace_back(location).nic.host = *host;
    }
    if (!one_message || finding->evidence.empty()) add_evidence(merged, {*host, finding->message});
    for (const auto& [source, value] : finding->evidence) {
      if (one_message) add_evidence(merged, {say("{} {}", *host, source), value});
    }
  }
  return merged;
}

// They keep the order of their checks, so that the root cause is the one that `check` gives.
void add_own_findings(RunFacts& facts) {
  using Likeness = std::tuple<std::string_view, Code, Status, std::optional<Status>, Scope, bool>;
  std::map<Likeness, std::size_t> places;
  std::vector<std::vector<OwnFinding>> groups;
  for (const HostRecord* host : facts.known_hosts()) {
    for (const Finding& own : host->findings) {
      const Likeness likeness{own.check, own.code, own.status, own.status_before_ignoring, own.scope, own.secondary};
      const auto [place, is_new] = places.try_emplace(likeness, groups.size());
      if (is_new) groups.emplace_back();
      groups[place->second].push_back({&facts.run.names[host->rank], &own});
    }
  }
  std::ranges::stable_sort(groups, {}, [](const std::vector<OwnFinding>& group) {
    return std::ranges::find(registry(), group.front().finding->check, &Check::id);
  });
  for (const std::vector<OwnFinding>& group : groups) facts.add(merge_own_findings(group));
}

// A rail or a GPU that a host lacks altogether cannot fail, so they are counted.
void compare_counts(RunFacts& facts, std::uint16_t HostRecord::* count, std::string_view noun) {
  const std::vector<const HostRecord*> hosts = facts.known_hosts();
  if (hosts.empty()) return;
  const std::size_t usual = most_common(collect(hosts, [&](const HostRecord* host) { return host->*count; }));
  Finding finding{.code = Code::device_count_low,
                  .status = Status::warn,
                  .message = say("Other hosts have {}, and these have fewer.", counted(usual, noun)),
                  .fix = {.steps = {"# If the hosts should be alike, look for a card that has left the bus or lost its "
                                    "driver: compare gdr-doctor topo on them."}}};
  const auto says_so = [](const Finding& own) {
    return own.code == Code::device_count_low || own.code == Code::no_gpu;
  };
  for (const HostRecord* host : hosts) {
    if (host->*count < usual && std::ranges::none_of(host->findings, says_so))
      add_subject(finding, facts.subject(host->rank), counted(host->*count, noun));
  }
  if (finding.subjects.size() == 1) finding.caveat = say("{} lacks a {}", finding.subjects[0].host, noun);
  facts.add(std::move(finding));
}

void check_hosts(RunFacts& facts) {
  add_own_findings(facts);
  compare_counts(facts, &HostRecord::rails_on_host, "rail");
  if (facts.run.wishes.gpu_memory) compare_counts(facts, &HostRecord::gpus_on_host, "GPU");
}

}  // namespace
}  // namespace gdr::fabric

namespace gdr::checks {

extern const Check fabric_hosts{
    .id = "fabric.hosts",
    .title = "Each host passes its own check, and is like the others",
    .codes = {Code::device_count_low},
    .run_between_hosts = fabric::check_hosts,
};

}  // namespace gdr::checks
