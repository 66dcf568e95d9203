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
  JsonShape shape;
  try {
    for (const char c : input.text) shape.step(c);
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
  using Values = std::map<std::pair<std::string, std::string>, std::string>;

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
  bool timed = false;

 private:
  void add_link(const SavedJson& link) {
    const std::string name = say("{} to {}", end_name(member(link, "from")), end_name(member(link, "to")));
    facts[{"link", name}] = text_of(link, "status");
    if (member(link, "gbps").is_number()) rates[name] = member(link, "gbps");
    timed = timed || rates.contains(name);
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
class FabricComparison {
 public:
  FabricComparison(const SavedJson& before, const SavedJson& after) : before_(before), after_(after) {}

  std::vector<Diff::Change> changes() {
    compare_shared(ChangeKind::outcome, before_.outcome, after_.outcome);
    compare_findings();
    compare_shared(ChangeKind::fact, before_.facts, after_.facts);
    compare_rates();
    return std::move(changes_);
  }

 private:
  void add(ChangeKind kind, const std::pair<std::string, std::string>& key, std::string from, std::string to) {
    const bool went_missing = key.first == "missing" && from.empty();
    const bool worse = went_missing || badness(to) > badness(from);
    if (from != to)
      changes_.push_back({kind, key.first, key.second, key.second, std::move(from), std::move(to), worse});
  }

  void compare_shared(ChangeKind kind, const FabricFacts::Values& before, const FabricFacts::Values& after) {
    for (const auto& [key, value] : before) {
      if (after.contains(key)) add(kind, key, value, after.at(key));
    }
  }

  void compare_findings() {
    FabricFacts::Values all = before_.findings;
    all.insert(after_.findings.begin(), after_.findings.end());
    for (const auto& [key, unused] : all) {
      const std::string host(cut(key.second, ' ').first);
      const bool needs_timing = key.first == name_of(Code::bandwidth_low);
      if (!before_.hosts.contains(host) || !after_.hosts.contains(host)) continue;
      if (needs_timing && !(before_.timed && after_.timed)) continue;
      add(ChangeKind::finding, key, before_.findings[key], after_.findings[key]);
    }
  }

  void compare_rates() {
    constexpr double within_jitter = 0.8;
    for (const auto& [link, old_rate] : before_.rates) {
      if (!after_.rates.contains(link)) continue;
      const double new_rate = after_.rates.at(link);
      if (std::min(old_rate, new_rate) >= within_jitter * std::max(old_rate, new_rate)) continue;
      const Diff::Change change{.fact = "rate",
                                .subject = link,
                                .label = link,
                                .from = say("{:.3g} Gb/s", old_rate),
                                .to = say("{:.3g} Gb/s", new_rate),
                                .worse = new_rate < old_rate};
      changes_.push_back(change);
    }
  }

  FabricFacts before_;
  FabricFacts after_;
  std::vector<Diff::Change> changes_;
};

}  // namespace

std::optional<Diff> compare_fabric_reports(const DiffInput& before, const DiffInput& after) {
  const std::optional<SavedJson> old_report = fabric_report_in(before);
  const std::optional<SavedJson> new_report = fabric_report_in(after);
  if (!old_report && !new_report) return std::nullopt;
  if (!old_report || !new_report) {
    throw std::invalid_argument(
        say("{} is a report of fabric, and can be compared only with another", (old_report ? before : after).source));
  }
  return Diff{side_of(*old_report), side_of(*new_report), FabricComparison(*old_report, *new_report).changes()};
}

}  // namespace gdr
