#include "base/json_shape.hpp"
#include "commands/diff/diff.hpp"

namespace gdr {
namespace {

using ChangeKind = Diff::Change::Kind;

// A launcher's output holds every host's report, each perhaps behind a label. The one on the whole run counts.
std::optional<SavedJson> fabric_report_in(const DiffInput& input) {
  constexpr std::string_view schema = "gdr-doctor.fabric/1";
  if (!contains(input.text, schema)) return std::nullopt;
  const auto parse = [&](std::string_view text) -> std::optional<SavedJson> {
    SavedJson json = SavedJson::parse(text.substr(std::min(text.find('{'), text.size())), nullptr, false);
    if (text_of(json, "schema") != schema) return std::nullopt;
    return json;
  };
  try {
    check_json_limits(input.text);
  } catch (const std::invalid_argument& error) {
    throw std::invalid_argument(say("{} {}", input.source, error.what()));
  }
  std::optional<SavedJson> found = parse(input.text);
  if (found) return found;
  for (const std::string& line : split(input.text, "\n")) {
    if (!contains(line, schema) || (found && text_of(*found, "covers") == "run")) continue;
    if (std::optional<SavedJson> report = parse(line)) found = std::move(report);
  }
  if (!found) throw std::invalid_argument(say("{}: the report of fabric is cut short or damaged", input.source));
  return found;
}

std::string end_name(const SavedJson& end) {
  return std::string(trim(say("{} {}", text_of(end, "host"), text_of(end, "nic"))));
}

// What one report says, by fact and subject.
class FabricFacts {
 public:
  using Key = std::pair<std::string, std::string>;
  using Values = std::map<Key, std::string>;

  explicit FabricFacts(const SavedJson& report) {
    for (const char* name : {"verdict", "root_cause"}) outcome[{name, ""}] = text_of(report, name);
    for (const char* name : {"covers", "hosts", "memory"}) facts[{name, ""}] = text_of(report, name);
    for (const SavedJson& link : member(report, "links")) add_link(link);
    for (const SavedJson& host : member(report, "missing")) {
      hosts.insert(text_of(host, "host"));
      findings[{"missing", text_of(host, "host")}] = text_of(host, "reason");
    }
    for (const SavedJson& finding : member(report, "findings")) add_finding(finding);
  }

  Values outcome;
  Values findings;
  Values facts;
  std::map<std::string, double> rates;  // by link
  std::set<std::string> hosts;

 private:
  void add_link(const SavedJson& link) {
    const std::string name = say("{} to {}", end_name(member(link, "from")), end_name(member(link, "to")));
    facts[{"link", name}] = text_of(link, "status");
    if (member(link, "gbps").is_number()) rates[name] = member(link, "gbps");
    for (const char* side : {"from", "to"}) {
      const SavedJson& end = member(link, side);
      hosts.insert(text_of(end, "host"));
      for (const char* fact : {"mtu", "pfc", "ecn", "trust"}) {
        if (!member(end, fact).is_null()) facts[{fact, end_name(end)}] = text_of(end, fact);
      }
    }
  }

  // Notes are left out, since an earlier release did not carry those of each host.
  void add_finding(const SavedJson& finding) {
    if (text_of(finding, "status") == "info") return;
    for (const SavedJson& end : member(finding, "ends")) {
      hosts.insert(text_of(end, "host"));
      findings[{text_of(finding, "code"), end_name(end)}] = text_of(finding, "status");
    }
  }
};

// Of a verdict, or the status of a finding or a link. Any other value, and either pass, has the least.
int badness(std::string_view value) {
  if (is_one_of(value, {"fail", "fails"})) return severity(Verdict::not_ready);
  if (value == "warn") return severity(Verdict::unknown);
  return std::max(severity(from_name<Verdict>(value).value_or(Verdict::ready)), severity(Verdict::likely_ready));
}

// What only one side looked at is no difference.
std::vector<Diff::Change> fabric_changes(FabricFacts before, FabricFacts after) {
  constexpr double within_jitter = 0.8;
  std::vector<Diff::Change> changes;
  const auto compare = [&](ChangeKind kind, const FabricFacts::Key& key, const std::string& from,
                           const std::string& to) {
    const auto& [fact, subject] = key;
    const bool went_missing = fact == "missing" && from.empty();
    if (from != to)
      changes.push_back({kind, fact, subject, subject, from, to, went_missing || badness(to) > badness(from)});
  };
  for (const auto& [key, value] : before.outcome) compare(ChangeKind::outcome, key, value, after.outcome.at(key));

  FabricFacts::Values findings = before.findings;
  findings.insert(after.findings.begin(), after.findings.end());
  for (const auto& [key, unused] : findings) {
    const std::string host(cut(key.second, ' ').first);
    if (!before.hosts.contains(host) || !after.hosts.contains(host)) continue;
    if (key.first == name_of(Code::bandwidth_low) && (before.rates.empty() || after.rates.empty())) continue;
    compare(ChangeKind::finding, key, before.findings[key], after.findings[key]);
  }

  for (const auto& [key, value] : before.facts) {
    if (after.facts.contains(key)) compare(ChangeKind::fact, key, value, after.facts.at(key));
  }

  for (const auto& [link, old_rate] : before.rates) {
    if (!after.rates.contains(link)) continue;
    const double new_rate = after.rates.at(link);
    if (std::min(old_rate, new_rate) >= within_jitter * std::max(old_rate, new_rate)) continue;
    changes.push_back({.fact = "rate",
                       .subject = link,
                       .label = link,
                       .from = say("{:.3g} Gb/s", old_rate),
                       .to = say("{:.3g} Gb/s", new_rate),
                       .worse = new_rate < old_rate});
  }
  return changes;
}

}  // namespace

std::optional<Diff> compare_fabric_reports(const DiffInput& before, const DiffInput& after) {
  const std::optional<SavedJson> old_report = fabric_report_in(before);
  const std::optional<SavedJson> new_report = fabric_report_in(after);
  if (!old_report && !new_report) return std::nullopt;
  if (!old_report || !new_report) {
    throw std::invalid_argument(
        say("{} is a report of fabric, and can be compared only with another", (old_report ? before : after).source));
  }
  return Diff{side_of(*old_report), side_of(*new_report),
              fabric_changes(FabricFacts(*old_report), FabricFacts(*new_report))};
}

}  // namespace gdr
