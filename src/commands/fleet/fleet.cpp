#include "commands/fleet/fleet.hpp"

#include <set>
#include <unordered_set>

#include "base/numbers.hpp"
#include "commands/diff/diff.hpp"
#include "commands/fleet/fleet_node.hpp"
#include "commands/fleet/node_identity.hpp"
#include "commands/like/good_node.hpp"

namespace gdr {
namespace {

using Group = FleetSummary::Group;
using Member = FleetSummary::Member;

// None for a code of a later release.
Strings fix_for(const std::string& root_cause) {
  const auto code = find_code(root_cause);
  return code ? usual_fix(*code) : Strings();
}

NodeOutcome outcome_of(const SavedReport& report) {
  NodeOutcome outcome{.verdict = report.verdict,
                      .root_cause = text_of(report.json, "root_cause"),
                      .summary = text_of(report.json, "summary"),
                      .partial = text_of(member(report.json, "selection"), "whole_node") == "no",
                      .uses_gdr = from_name<JobAnswer>(text_of(member(report.json, "job"), "uses_gdr")),
                      .gpus_without_gdr = texts_of(member(member(report.json, "job"), "without_gdr"))};
  for (const SavedJson& finding : member(report.json, "findings")) {
    const std::string code = text_of(finding, "code");
    const auto status = from_name<Status>(text_of(finding, "status"));
    if (status == Status::warn) {
      append(outcome.warnings[code], texts_of(member(finding, "subjects")));
    } else if (code == outcome.root_cause && status >= Status::unknown) {
      append(outcome.subjects, texts_of(member(finding, "subjects")));
      if (outcome.where.empty()) outcome.where = text_of(finding, "where");
      const SavedJson& fix = member(finding, "fix");
      if (texts_of(member(fix, "steps")) != fix_for(code)) outcome.has_own_fix = true;
      if (text_of(fix, "reboot") == "yes") outcome.fix_needs_reboot = true;
    }
  }
  return outcome;
}

// A node that fails by itself keeps its own root cause.
void hold_to_good_node(const Snapshot& good, const SavedJson& report, NodeOutcome& outcome) {
  const Ruling ruling = judge_like_good_node(good, report);
  for (const Finding& finding : ruling.findings) {
    if (finding.code != Code::differs_from_baseline || finding.status != Status::warn) continue;
    outcome.warnings[std::string(name_of(finding.code))] = finding.subjects.texts();
    outcome.unlike_good_node = finding.headline;
  }
  if (ruling.verdict != Verdict::not_ready || outcome.verdict == Verdict::not_ready) return;
  outcome.verdict = ruling.verdict;
  outcome.root_cause = name_of(ruling.root_cause()->code);
  outcome.subjects = ruling.root_cause()->subjects.texts();
  outcome.summary = ruling.summary;
  outcome.warnings.erase(outcome.root_cause);
}

void add_host(FleetSummary::Affected& affected, const std::string& host, const Strings& subjects) {
  affected.hosts.push_back(host);
  affected.hosts_by_subjects[subjects].push_back(host);
}

std::vector<Group> group_by_cause(const std::vector<Member>& nodes) {
  std::map<std::tuple<Verdict, std::string, std::optional<JobAnswer>>, Group> by_cause;
  for (const Member& node : nodes) {
    const NodeOutcome& outcome = *node.outcome;
    Group& group = by_cause[{outcome.verdict, outcome.root_cause, outcome.uses_gdr}];
    if (group.hosts.empty()) {
      group.verdict = outcome.verdict;
      group.root_cause = outcome.root_cause;
      group.uses_gdr = outcome.uses_gdr;
      group.fix.steps = fix_for(outcome.root_cause);
    }
    if (outcome.has_own_fix) group.fixes_differ = true;
    if (outcome.fix_needs_reboot) group.needs_reboot = true;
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
    short_names_.insert(short_host_name(host));
  }

  bool contains(const std::string& host) const {
    const std::string name = lower(host);
    const std::string short_name = short_host_name(host);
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

std::vector<Member> find_namesakes(const std::vector<Member>& nodes) {
  std::map<std::string, int> counts;
  for (const Member& node : nodes) ++counts[lower(node.host)];
  return filter(nodes, [&](const Member& node) { return counts[lower(node.host)] > 1; });
}

// A report that is dated ahead would otherwise stay current long after its node has stopped reporting.
void judge_age(FleetReport& report, std::optional<std::int64_t> stale_before, std::optional<std::int64_t> now) {
  constexpr std::int64_t usual_clock_error = 300;
  const std::int64_t ahead = now ? report.time - *now : 0;
  report.dated_ahead = ahead > usual_clock_error;
  const bool too_far_ahead = report.dated_ahead && stale_before && now && ahead > *now - *stale_before;
  report.stale = report.time < stale_before || too_far_ahead;
}

// Each task of a job may have written its own report.
void add_up_jobs(const FleetReports& standing, FleetNode& node, NodeOutcome& outcome) {
  std::set<std::string> gpus;
  std::vector<JobAnswer> answers;
  for (const FleetReport* report : standing) {
    if (!report->outcome->uses_gdr) continue;
    answers.push_back(*report->outcome->uses_gdr);
    gpus.insert(report->coverage->gpus.begin(), report->coverage->gpus.end());
    for (const std::string& gpu : report->outcome->gpus_without_gdr) add_once(outcome.gpus_without_gdr, gpu);
  }
  node.job_gpus = gpus.size();
  if (outcome.uses_gdr) outcome.uses_gdr = combined(answers);
}

template <class Value>
const Value* shared_copy(std::set<Value>& known, Value value) {
  return &*known.insert(std::move(value)).first;
}

}  // namespace

struct Fleet::State {
  SavedJson good_report;
  std::optional<Snapshot> good;
  std::set<NodeOutcome> outcomes;
  std::set<Device> devices;
  std::set<Profile> profiles;
  std::set<Coverage> coverages;
  std::set<std::string> sources;
  std::vector<FleetReport> reports;
  std::vector<NodeIdentity> identities;  // one for each report

  void add(const SavedReport& report, std::string_view source) {
    Inventory inventory = inventory_of(report.json, Detail::fleet);
    identities.push_back(identity_of(report));
    FleetReport& node = reports.emplace_back();
    node.host = identities.back().host;
    node.source = source;
    node.line = report.line;
    node.coverage = shared_copy(coverages, coverage_of(report.json));
    node.time = report.time;
    if (report.json.contains("job")) node.job_gpus = node.coverage->gpus.size();
    NodeOutcome outcome = outcome_of(report);
    if (good && !outcome.uses_gdr) hold_to_good_node(*good, report.json, outcome);
    node.outcome = shared_copy(outcomes, std::move(outcome));
    node.bandwidths = bandwidths_of(report.json, inventory.nics);
    node.timed_all_pairs = text_of(member(report.json, "selection"), "all_pairs") == "yes";
    Profile profile{.hardware = std::move(inventory.hardware), .facts = std::move(inventory.facts)};
    for (Device& gpu : inventory.gpus) profile.gpus.push_back(shared_copy(devices, std::move(gpu)));
    for (Device& nic : inventory.nics) profile.nics.push_back(shared_copy(devices, std::move(nic)));
    node.profile = shared_copy(profiles, std::move(profile));
  }

  // A node has the verdict of one report, the inventory of the latest, and the warnings of all that stand.
  FleetNode node_from(const FleetReports& standing) {
    FleetNode node = static_cast<const FleetNode&>(deciding_report(standing));
    if (standing.size() == 1) return node;
    const auto of_node =
        std::ranges::find_if(standing, [](const FleetReport* report) { return !report->outcome->uses_gdr; });
    if (of_node != standing.end()) node.profile = (*of_node)->profile;
    node.bandwidths.clear();
    NodeOutcome outcome = *node.outcome;
    for (const FleetReport* report : standing) {
      for (const auto& [code, subjects] : report->outcome->warnings) {
        Strings& known = outcome.warnings[code];
        for (const std::string& subject : subjects) add_once(known, subject);
      }
      if (!node.bandwidths.empty() || report->bandwidths.size() != node.profile->nics.size()) continue;
      node.bandwidths = report->bandwidths;
      node.timed_all_pairs = report->timed_all_pairs;
    }
    add_up_jobs(standing, node, outcome);
    node.outcome = shared_copy(outcomes, std::move(outcome));
    return node;
  }

  // In the order of their names.
  std::vector<FleetNode> nodes() {
    std::vector<FleetNode> all;
    for (const std::vector<std::size_t>& places : group_by_node(identities)) {
      const FleetReports own =
          collect(places, [&](std::size_t place) -> const FleetReport* { return &reports[place]; });
      all.push_back(node_from(standing_reports(own)));
    }
    std::ranges::stable_sort(all, natural_less, &FleetNode::host);
    for (std::size_t place = 0; place < all.size(); ++place) all[place].place = place;
    return all;
  }
};

Fleet::Fleet(const std::string& like) : state_(std::make_unique<State>()) {
  if (like.empty()) return;
  state_->good_report = read_good_report(like);
  state_->good.emplace(Snapshot{state_->good_report});
}
Fleet::~Fleet() = default;

Fleet::Content Fleet::read(const std::string& source, const ReadPieces& pieces) {
  constexpr std::size_t enough_to_recognise = 100;
  const std::string& kept_source = *shared_copy(state_->sources, source);
  const std::size_t reports_before = state_->reports.size();
  std::string start;
  const auto keeping_start = [&](const auto& take) {
    pieces([&](std::string_view piece) {
      start += piece.substr(0, enough_to_recognise - start.size());
      take(piece);
    });
  };
  const auto add = [&](const SavedReport& report) { state_->add(report, kept_source); };
  const Detail detail = state_->good ? Detail::full : Detail::fleet;
  const std::vector<ReadProblem> problems = read_reports(source, keeping_start, detail, add);
  if (state_->reports.size() == reports_before && starts_as_fleet_summary(start)) return Content::earlier_summary;
  append(unreadable, problems);
  return Content::reports;
}

FleetSummary Fleet::summarise(const Strings& expected, std::optional<std::int64_t> stale_before,
                              std::optional<std::int64_t> now) const {
  for (FleetReport& report : state_->reports) judge_age(report, stale_before, now);
  const std::vector<FleetNode> nodes = state_->nodes();
  FleetSummary summary{.outliers = find_outliers(nodes), .unreadable = unreadable};
  if (nodes.empty() && summary.unreadable.empty()) {
    for (const std::string& source : state_->sources)
      summary.unreadable.push_back({.source = source, .reason = "is a summary of a fleet, not a node's report"});
  }
  for (const Member& node : nodes) {
    summary.nodes.push_back(node);
    for (const auto& [code, subjects] : node.outcome->warnings) add_host(summary.warnings[code], node.host, subjects);
    summary.job_gpus += node.job_gpus;
    summary.job_gpus_with_gdr += node.job_gpus - std::min(node.job_gpus, node.outcome->gpus_without_gdr.size());
    if (node.stale) summary.stale.push_back(node.host);
    if (node.outcome->partial) summary.partial.push_back(node.host);
  }
  summary.groups = group_by_cause(summary.nodes);
  summary.namesakes = find_namesakes(summary.nodes);
  summary.missing = find_missing(summary, expected);
  return summary;
}

std::vector<std::vector<const FleetSummary::Outlier*>> FleetSummary::outliers_by_node() const {
  std::vector<std::vector<const Outlier*>> by_node(nodes.size());
  for (const Outlier& outlier : outliers) {
    for (const std::size_t place : outlier.nodes) by_node[place].push_back(&outlier);
  }
  return by_node;
}

int FleetSummary::exit_status(FailOn fail_on) const {
  const bool is_incomplete = !missing.empty() || !stale.empty() || !unreadable.empty();
  Verdict worst = is_incomplete ? Verdict::unknown : Verdict::ready;
  for (const Group& group : groups) worst = std::ranges::max(worst, group.verdict, {}, severity);
  // Of many nodes, one that warns or has less is known to be at fault even while others are unknown.
  const bool one_falls_short = !warnings.empty() || std::ranges::any_of(outliers, &Outlier::is_less);
  if (fail_on == FailOn::warn && one_falls_short) worst = Verdict::not_ready;
  return exit_status_of(worst, /*warned=*/false, fail_on);
}

}  // namespace gdr
