#include "gdr/formats/fleet.hpp"

#include <set>
#include <unordered_map>
#include <unordered_set>

#include "fleet/parse_report.hpp"
#include "fleet/report_finder.hpp"
#include "gdr/base/numbers.hpp"

namespace gdr {
namespace {

using Outlier = FleetSummary::Outlier;

int severity(Verdict verdict) {
  constexpr std::array order{Verdict::ready, Verdict::likely_ready, Verdict::unknown, Verdict::not_ready};
  return static_cast<int>(std::ranges::find(order, verdict) - order.begin());
}

std::vector<FleetSummary::Group> group(const std::vector<NodeReport>& nodes) {
  std::map<std::pair<Verdict, std::string>, FleetSummary::Group> groups;
  for (const NodeReport& node : nodes) {
    const auto& outcome = *node.outcome;
    const auto [entry, first] = groups.try_emplace({outcome.verdict, outcome.root_cause});
    if (first) entry->second = {outcome.verdict, outcome.root_cause, {}, outcome.fix};
    entry->second.hosts.push_back(node.host);
  }
  auto sorted = collect(groups, [](const auto& entry) { return entry.second; });
  std::ranges::stable_sort(sorted, std::greater(),
                           [](const auto& one) { return std::pair(severity(one.verdict), one.hosts.size()); });
  return sorted;
}

// Among like hardware, each value that is rarer than the commonest.
std::vector<Outlier> find_outliers(const std::vector<NodeReport>& nodes) {
  std::map<const NodeReport::Profile*, Strings> hosts;
  for (const NodeReport& node : nodes) hosts[node.profile].push_back(node.host);
  struct Holders {
    std::size_t count = 0;
    std::vector<const Strings*> hosts;
  };
  std::map<std::pair<std::string, std::string>, std::map<std::string, Holders>> values;  // by hardware and fact
  for (const auto& [profile, names] : hosts) {
    for (const auto& [fact, value] : *profile) {
      Holders& holders = values[{profile->at("hardware"), fact}][value];
      holders.count += names.size();
      holders.hosts.push_back(&names);
    }
  }
  std::vector<Outlier> outliers;
  for (const auto& [key, choices] : values) {
    const auto majority = std::ranges::max_element(choices, {}, [](const auto& choice) { return choice.second.count; });
    for (const auto& [value, holders] : choices) {
      if (holders.count == majority->second.count) continue;
      Outlier& outlier = outliers.emplace_back(Outlier{{}, key.second, value, majority->first});
      for (const Strings* names : holders.hosts) append(outlier.hosts, *names);
      std::ranges::sort(outlier.hosts, natural_less);
    }
  }
  std::ranges::stable_sort(outliers, {}, [](const Outlier& outlier) { return outlier.hosts.size(); });
  return outliers;
}

// A short name and a full one are the same host; two full names in different domains are not.
Strings find_missing(const std::vector<NodeReport>& nodes, const Strings& expected) {
  if (expected.empty()) return {};
  std::unordered_set<std::string> names, short_names, listed;
  for (const NodeReport& node : nodes) {
    names.insert(lower(node.host));
    short_names.insert(lower(cut(node.host, '.').first));
  }
  return filter(expected, [&](const std::string& host) {
    const std::string name = lower(host), short_name(cut(name, '.').first);
    const bool answered = names.contains(name) || (name == short_name ? short_names : names).contains(short_name);
    return !answered && listed.insert(name).second;
  });
}

}  // namespace

struct Fleet::State {
  std::set<NodeReport::Outcome> outcomes;
  std::set<NodeReport::Profile> profiles;
  std::unordered_map<std::string, NodeReport> newest;
  std::vector<FleetSummary::Problem> unreadable;

  void add(ParsedReport report) {
    const NodeReport node{report.host, report.time, &*outcomes.insert(std::move(report.outcome)).first,
                          &*profiles.insert(std::move(report.profile)).first};
    NodeReport& kept = newest.try_emplace(lower(node.host), node).first->second;
    if (std::pair(node.time, severity(node.outcome->verdict)) > std::pair(kept.time, severity(kept.outcome->verdict)))
      kept = node;
  }
};

Fleet::Fleet() : state_(std::make_unique<State>()) {}
Fleet::~Fleet() = default;

void Fleet::note_unreadable(const std::string& source, const std::string& reason) {
  state_->unreadable.push_back({source, reason});
}

void Fleet::read(const std::string& source, const ReadPieces& pieces) {
  constexpr int most_problems = 20;
  int reports = 0, problems = 0;
  const auto broken = [&](const std::string& why, std::int64_t line) {
    if (++problems <= most_problems) note_unreadable(source, say("the report at line {} {}", line, why));
  };
  ReportFinder finder(
      [&](const std::string& object, const std::string& label, std::int64_t line) {
        try {
          ParsedReport report = parse_report(object);
          if (report.host.empty())
            report.host = label.empty() ? cut(base_name(source), '.').first : cut(label, ':').first;
          state_->add(std::move(report));
          ++reports;
        } catch (const std::invalid_argument& error) {
          broken(error.what(), line);
        }
      },
      broken);
  pieces([&](std::string_view piece) { finder.feed(piece); });
  finder.finish();
  if (reports + problems == 0) note_unreadable(source, "has no report; gdr-doctor --json writes one");
}

FleetSummary Fleet::summarise(const Strings& expected, std::optional<std::int64_t> stale_before) const {
  FleetSummary summary{.nodes = collect(state_->newest, [](const auto& entry) { return entry.second; }),
                       .unreadable = state_->unreadable};
  std::ranges::sort(summary.nodes, natural_less, &NodeReport::host);
  summary.groups = group(summary.nodes);
  summary.outliers = find_outliers(summary.nodes);
  summary.missing = find_missing(summary.nodes, expected);
  for (const NodeReport& node : summary.nodes) {
    for (const std::string& code : node.outcome->warnings) summary.warnings[code].push_back(node.host);
    if (node.time < stale_before) summary.stale.push_back(node.host);
    if (node.outcome->partial) summary.partial.push_back(node.host);
  }
  return summary;
}

int FleetSummary::exit_status() const {
  const auto any = [&](Verdict verdict) { return std::ranges::count(groups, verdict, &Group::verdict) > 0; };
  if (any(Verdict::not_ready)) return 1;
  return any(Verdict::unknown) || !missing.empty() || !stale.empty() || !unreadable.empty() ? 2 : 0;
}

}  // namespace gdr
