#include "gdr/formats/fleet.hpp"

#include <set>
#include <unordered_map>
#include <unordered_set>

#include "fleet/outliers.hpp"
#include "gdr/base/numbers.hpp"

namespace gdr {
namespace {

using Group = FleetSummary::Group;
using Member = FleetSummary::Member;

int severity(Verdict verdict) {
  constexpr std::array order{Verdict::ready, Verdict::likely_ready, Verdict::unknown, Verdict::not_ready};
  return static_cast<int>(std::ranges::find(order, verdict) - order.begin());
}

NodeOutcome outcome_of(const SavedReport& report) {
  NodeOutcome outcome{.verdict = report.verdict,
                      .root_cause = text_of(report.json, "root_cause"),
                      .summary = text_of(report.json, "summary"),
                      .partial = text_of(member(report.json, "selection"), "whole_node") == "no"};
  for (const SavedJson& finding : member(report.json, "findings")) {
    const std::string code = text_of(finding, "code");
    const auto status = from_name<Status>(text_of(finding, "status"));
    if (status == Status::warn) {
      append(outcome.warnings[code], texts_of(member(finding, "subjects")));
    } else if (code == outcome.root_cause && status >= Status::unknown) {
      append(outcome.subjects, texts_of(member(finding, "subjects")));
      if (!outcome.fix_steps.empty()) continue;
      outcome.fix_steps = texts_of(member(member(finding, "fix"), "steps"));
      outcome.fix_needs_reboot = text_of(member(finding, "fix"), "reboot") == "yes";
    }
  }
  return outcome;
}

void add_host(FleetSummary::Affected& affected, const std::string& host, const Strings& subjects) {
  affected.hosts.push_back(host);
  affected.hosts_by_subjects[subjects].push_back(host);
}

std::vector<Group> group_by_cause(const std::vector<Member>& nodes) {
  std::map<std::pair<Verdict, std::string>, Group> by_cause;
  for (const Member& node : nodes) {
    const NodeOutcome& outcome = *node.outcome;
    Group& group = by_cause[{outcome.verdict, outcome.root_cause}];
    if (group.hosts.empty()) {
      group.verdict = outcome.verdict;
      group.root_cause = outcome.root_cause;
      group.fix.steps = outcome.fix_steps;
      group.fix.reboot = outcome.fix_needs_reboot;
    }
    if (outcome.fix_steps != group.fix.steps || outcome.fix_needs_reboot != group.fix.reboot) group.fixes_differ = true;
    add_host(group, node.host, outcome.subjects);
  }
  std::vector<Group> groups = collect(by_cause, [](const auto& entry) { return entry.second; });
  const auto weight = [](const Group& group) { return std::pair(severity(group.verdict), group.hosts.size()); };
  std::ranges::stable_sort(groups, std::greater(), weight);
  return groups;
}

// A short name and a full one are the same host; two full names in different domains are not.
class HostSet {
 public:
  void insert(const std::string& host) {
    names_.insert(lower(host));
    short_names_.insert(lower(cut(host, '.').first));
  }

  bool contains(const std::string& host) const {
    const std::string name = lower(host);
    const std::string short_name(cut(name, '.').first);
    if (name == short_name) return short_names_.contains(name);
    return names_.contains(name) || names_.contains(short_name);
  }

 private:
  std::unordered_set<std::string> names_;
  std::unordered_set<std::string> short_names_;
};

// Those of --hosts, and those that the input names, of which there is no report.
Strings find_missing(const FleetSummary& summary, Strings expected) {
  for (const ReadProblem& problem : summary.unreadable) {
    if (!problem.host.empty()) expected.push_back(problem.host);
  }
  if (expected.empty()) return {};
  HostSet accounted_for;
  for (const Member& node : summary.nodes) accounted_for.insert(node.host);
  Strings missing;
  for (const std::string& host : expected) {
    if (accounted_for.contains(host)) continue;
    accounted_for.insert(host);
    missing.push_back(host);
  }
  return missing;
}

template <class Value>
const Value* shared_copy(std::set<Value>& known, Value value) {
  return &*known.insert(std::move(value)).first;
}

}  // namespace

struct Fleet::State {
  std::set<NodeOutcome> outcomes;
  std::set<Device> devices;
  std::set<Profile> profiles;
  std::unordered_map<std::string, FleetNode> newest;  // by host, in lower case
  std::vector<ReadProblem> unreadable;

  // Of two reports of one host the newer counts, and of two from the same second the worse.
  void add(const SavedReport& report) {
    FleetNode& node = newest[lower(report.host)];
    if (node.outcome &&
        std::pair(report.time, severity(report.verdict)) <= std::pair(node.time, severity(node.outcome->verdict)))
      return;
    Inventory inventory = inventory_of(report.json, Detail::fleet);
    node.host = report.host;
    node.time = report.time;
    node.outcome = shared_copy(outcomes, outcome_of(report));
    node.bandwidths = bandwidths_of(report.json, inventory.nics);
    node.timed_all_pairs = text_of(member(report.json, "selection"), "all_pairs") == "yes";
    Profile profile{.hardware = std::move(inventory.hardware), .facts = std::move(inventory.facts)};
    for (Device& gpu : inventory.gpus) profile.gpus.push_back(shared_copy(devices, std::move(gpu)));
    for (Device& nic : inventory.nics) profile.nics.push_back(shared_copy(devices, std::move(nic)));
    node.profile = shared_copy(profiles, std::move(profile));
  }
};

Fleet::Fleet() : state_(std::make_unique<State>()) {}
Fleet::~Fleet() = default;

void Fleet::note_unreadable(const std::string& source, const std::string& reason) {
  state_->unreadable.push_back({.source = source, .reason = reason});
}

void Fleet::read(const std::string& source, const ReadPieces& pieces) {
  const auto add = [&](const SavedReport& report) { state_->add(report); };
  append(state_->unreadable, read_reports(source, pieces, Detail::fleet, add));
}

FleetSummary Fleet::summarise(const Strings& expected, std::optional<std::int64_t> stale_before) const {
  auto nodes = collect(state_->newest, [](const auto& entry) { return &entry.second; });
  std::ranges::sort(nodes, natural_less, &FleetNode::host);
  FleetSummary summary{.outliers = find_outliers(nodes), .unreadable = state_->unreadable};
  for (const Member* node : nodes) {
    summary.nodes.push_back(*node);
    for (const auto& [code, subjects] : node->outcome->warnings) add_host(summary.warnings[code], node->host, subjects);
    if (node->time < stale_before) summary.stale.push_back(node->host);
    if (node->outcome->partial) summary.partial.push_back(node->host);
  }
  summary.groups = group_by_cause(summary.nodes);
  summary.missing = find_missing(summary, expected);
  return summary;
}

int FleetSummary::exit_status(FailOn fail_on) const {
  if (fail_on == FailOn::never) return 0;
  const auto any_is = [&](Verdict verdict) { return std::ranges::count(groups, verdict, &Group::verdict) > 0; };
  if (any_is(Verdict::not_ready) || (fail_on == FailOn::warn && !warnings.empty())) return 1;
  const bool incomplete = !missing.empty() || !stale.empty() || !unreadable.empty();
  return any_is(Verdict::unknown) || incomplete ? 2 : 0;
}

}  // namespace gdr
