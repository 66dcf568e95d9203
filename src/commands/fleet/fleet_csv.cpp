#include "base/quoting.hpp"
#include "base/timestamps.hpp"
#include "commands/fleet/fleet.hpp"

namespace gdr {
namespace {

// A spreadsheet runs a cell that starts with one of "=+-@", and some split cells at a semicolon.
std::string csv_cell(std::string_view text) {
  std::string plain = replace_all(std::string(trim(printable(text))), ";", ",");
  const bool is_formula = !plain.empty() && contains("=+-@", plain.substr(0, 1));
  if (!is_formula && plain.find_first_of(",\"") == plain.npos) return plain;
  return say("\"{}{}\"", is_formula ? "'" : "", replace_all(plain, "\"", "\"\""));
}

constexpr const char* csv_heading = "host,report,verdict,root_cause,time,summary,warnings,differs,devices\n";

// The cells are in the order of the heading. Those left off the end are empty.
std::string csv_row(const std::array<std::string, 9>& cells) { return join(collect(cells, csv_cell), ",") + "\n"; }

// "port-down: mlx5_3 | link-degraded: 0000:3c:00.0"
std::string named_devices(const NodeOutcome& outcome) {
  Strings parts;
  const auto add = [&](const std::string& code, const Strings& subjects) {
    if (!subjects.empty()) parts.push_back(say("{}: {}", code, join(subjects, " ")));
  };
  add(outcome.root_cause, outcome.subjects);
  for (const auto& [code, subjects] : outcome.warnings) add(code, subjects);
  return join(parts, " | ");
}

std::string difference_text(const FleetSummary::Outlier* outlier) {
  return std::string(trim(say("{} {}: {}", outlier->subject, outlier->fact, outlier->value)));
}

}  // namespace

std::string fleet_csv(const FleetSummary& summary, const Style& /*style*/) {
  const auto outliers = summary.outliers_by_node();
  std::string csv = csv_heading;
  for (std::size_t place = 0; place < summary.nodes.size(); ++place) {
    const FleetSummary::Member& node = summary.nodes[place];
    const NodeOutcome& outcome = *node.outcome;
    const Strings warnings = collect(outcome.warnings, [](const auto& warning) { return warning.first; });
    const Strings differences = collect(outliers[place], difference_text);
    csv += csv_row({node.host, node.stale ? "stale" : "current", std::string(name_of(outcome.verdict)),
                    outcome.root_cause, format_time(node.time), outcome.summary, join(warnings, " "),
                    join(differences, " | "), named_devices(outcome)});
  }
  for (const std::string& host : summary.missing) csv += csv_row({host, "missing"});
  for (const ReadProblem& problem : summary.unreadable)
    csv += csv_row({problem.host, "unreadable", "", "", "", say("{}: {}", problem.source, problem.reason)});
  return csv;
}

}  // namespace gdr
