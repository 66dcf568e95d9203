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

struct CsvRow {
  std::string host;
  std::string report;
  std::string verdict;
  std::string root_cause;
  std::string time;
  std::string summary;
  std::string warnings;
  std::string differs;
  std::string devices;

  std::string text() const {
    const Strings cells{host, report, verdict, root_cause, time, summary, warnings, differs, devices};
    return join(collect(cells, csv_cell), ",") + "\n";
  }
};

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
  std::string csv = "host,report,verdict,root_cause,time,summary,warnings,differs,devices\n";
  for (std::size_t place = 0; place < summary.nodes.size(); ++place) {
    const FleetSummary::Member& node = summary.nodes[place];
    const NodeOutcome& outcome = *node.outcome;
    const Strings warnings = collect(outcome.warnings, [](const auto& warning) { return warning.first; });
    const CsvRow row{.host = node.host,
                     .report = node.stale ? "stale" : "current",
                     .verdict = std::string(name_of(outcome.verdict)),
                     .root_cause = outcome.root_cause,
                     .time = format_time(node.time),
                     .summary = outcome.summary,
                     .warnings = join(warnings, " "),
                     .differs = join(collect(outliers[place], difference_text), " | "),
                     .devices = named_devices(outcome)};
    csv += row.text();
  }
  for (const std::string& host : summary.missing) csv += CsvRow{.host = host, .report = "missing"}.text();
  for (const ReadProblem& problem : summary.unreadable) {
    const std::string reason = say("{}: {}", problem.source, problem.reason);
    csv += CsvRow{.host = problem.host, .report = "unreadable", .summary = reason}.text();
  }
  return csv;
}

}  // namespace gdr
