#include <set>

#include "gdr/base/phrases.hpp"
#include "gdr/base/quoting.hpp"
#include "gdr/base/timestamps.hpp"
#include "gdr/formats/fleet.hpp"
#include "report/json.hpp"
#include "report/page.hpp"

namespace gdr {
namespace {

class FleetText {
 public:
  FleetText(const FleetSummary& summary, const Style& style)
      : summary_(summary), verbose_(style.verbose), page_(style) {}

  std::string render() {
    section(summary_.groups, [&](const FleetSummary::Group& group) { show(group); });
    heading("Warnings", !summary_.warnings.empty());
    section(summary_.warnings, [&](const auto& warning) { hosts(say("  {}: ", warning.first), warning.second); });
    heading("Differs from like hardware", !summary_.outliers.empty());
    section(summary_.outliers, [&](const FleetSummary::Outlier& odd) {
      hosts(say("  {}: {} (most: {}) on ", odd.fact, odd.value, odd.majority), odd.hosts);
    });
    page_.gap();
    hosts("No report: ", summary_.missing);
    hosts("Stale: ", summary_.stale);
    hosts("Only some devices checked: ", summary_.partial);
    section(summary_.unreadable, [&](const FleetSummary::Problem& problem) {
      page_.paragraph("Unreadable: ", say("{}: {}", problem.source, problem.reason));
    });
    totals();
    return page_.text();
  }

 private:
  void heading(std::string_view title, bool wanted) {
    if (wanted) page_.gap(), page_.line(title, Tone::strong);
  }

  template <class Items, class Show>
  void section(const Items& items, Show show_one) {
    constexpr std::size_t most = 8;
    std::size_t shown = 0;
    for (const auto& item : items) {
      if (++shown > most && !verbose_) return page_.line(say("  and {} more; -v shows all", items.size() - most));
      show_one(item);
    }
  }

  // On one line, so that it can be pasted.
  void hosts(const std::string& lead, const Strings& names) {
    constexpr std::size_t longest = 400;
    if (names.empty()) return;
    const std::string list = fold_hosts(names);
    page_.line(lead, Tone::plain,
               list.size() <= longest || verbose_ ? list : say("{}; -v lists them", counted(names.size(), "node")));
  }

  void show(const FleetSummary::Group& group) {
    if (group.root_cause.empty() && !verbose_) return;
    const auto code = find_code(group.root_cause);
    page_.gap();
    page_.line(
        say("{} {}", counted(group.hosts.size(), "node"), name_of(group.verdict)), tone_of(group.verdict),
        group.root_cause.empty() ? "" : say("  {}{}", group.root_cause, code ? say(": {}", entry(*code).title) : ""));
    hosts("  ", group.hosts);
    page_.steps("  Fix:  ", group.fix);
  }

  void totals() {
    std::map<Verdict, std::size_t> counts;
    for (const auto& group : summary_.groups) counts[group.verdict] += group.hosts.size();
    Strings parts = collect(counts, [](const auto& count) { return say("{} {}", count.second, name_of(count.first)); });
    if (!summary_.missing.empty()) parts.push_back(say("{} without a report", summary_.missing.size()));
    if (!summary_.stale.empty()) parts.push_back(say("{} stale", summary_.stale.size()));
    page_.gap();
    page_.paragraph(counted(summary_.nodes.size(), "node") + (parts.empty() ? "" : ": "), join(parts, ", "),
                    Tone::strong);
  }

  const FleetSummary& summary_;
  bool verbose_;
  Page page_;
};

// A spreadsheet runs a cell that starts with one of these, and some split cells at a semicolon.
std::string cell(std::string_view text) {
  std::string plain = replace_all(std::string(trim(printable(text))), ";", ",");
  const bool formula = !plain.empty() && contains("=+-@", plain.substr(0, 1));
  if (!formula && plain.find_first_of(",\"") == plain.npos) return plain;
  return say("\"{}{}\"", formula ? "'" : "", replace_all(plain, "\"", "\"\""));
}

}  // namespace

std::string fleet_text(const FleetSummary& summary, const Style& style) { return FleetText(summary, style).render(); }

std::string fleet_json(const FleetSummary& summary, const Style& style) {
  const auto group_json = [](const FleetSummary::Group& group) {
    return Json{{"verdict", name_of(group.verdict)},
                {"root_cause", or_null(group.root_cause)},
                {"hosts", group.hosts},
                {"hostlist", fold_hosts(group.hosts)},
                {"fix", collect(group.fix, printable)}};
  };
  const auto outlier_json = [](const FleetSummary::Outlier& odd) {
    return Json{{"hosts", odd.hosts}, {"fact", odd.fact}, {"value", odd.value}, {"majority", odd.majority}};
  };
  const auto warning_json = [](const auto& warning) {
    return Json{{"code", warning.first}, {"hosts", warning.second}};
  };
  const auto problem_json = [](const FleetSummary::Problem& problem) {
    return Json{{"source", problem.source}, {"reason", problem.reason}};
  };
  std::set<std::string> unreadable;
  for (const auto& problem : summary.unreadable) unreadable.insert(problem.source);
  return dump({{"schema", "gdr-doctor.fleet/1"},
               {"nodes", summary.nodes.size()},
               {"groups", collect(summary.groups, group_json)},
               {"warnings", collect(summary.warnings, warning_json)},
               {"outliers", collect(summary.outliers, outlier_json)},
               {"missing", summary.missing},
               {"stale", summary.stale},
               {"partial", summary.partial},
               {"unreadable", unreadable},
               {"problems", collect(summary.unreadable, problem_json)}},
              style.pretty);
}

std::string fleet_csv(const FleetSummary& summary) {
  std::map<std::string, Strings> differences;
  for (const auto& odd : summary.outliers) {
    for (const std::string& host : odd.hosts) differences[host].push_back(say("{}: {}", odd.fact, odd.value));
  }
  const std::set<std::string> stale(summary.stale.begin(), summary.stale.end());
  std::string csv = "host,report,verdict,root_cause,time,summary,warnings,differs\n";
  const auto row = [&](const Strings& cells) { csv += join(collect(cells, cell), ",") + "\n"; };
  for (const NodeReport& node : summary.nodes) {
    const auto& outcome = *node.outcome;
    row({node.host, stale.contains(node.host) ? "stale" : "current", std::string(name_of(outcome.verdict)),
         outcome.root_cause, format_time(node.time), outcome.summary, join(outcome.warnings, " "),
         join(differences[node.host], " | ")});
  }
  for (const std::string& host : summary.missing) row({host, "missing", "", "", "", "", "", ""});
  for (const auto& problem : summary.unreadable)
    row({"", "unreadable", "", "", "", say("{}: {}", problem.source, problem.reason), "", ""});
  return csv;
}

}  // namespace gdr
