// Two folders of reports, such as a fleet's before and after an upgrade.
#include "base/numbers.hpp"
#include "commands/diff/diff.hpp"
#include "commands/fleet/node_identity.hpp"
#include "commands/fleet/report_files.hpp"

namespace gdr {
namespace {

// A report takes a tenth of the memory as text.
struct KeptReport {
  std::int64_t time = 0;
  std::string text;
};
using LatestReports = std::map<std::string, KeptReport>;  // by host

LatestReports read_folder(const std::string& folder, Diff::Side& side, std::vector<ReadProblem>& problems) {
  LatestReports reports;
  std::int64_t latest = 0;
  const auto keep = [&](const SavedReport& report) {
    if (report.json.contains("job")) return;
    KeptReport& kept = reports[short_host_name(identity_of(report).host)];
    if (report.time >= kept.time) kept = {report.time, report.json.dump()};
    if (report.time >= latest) side = side_of(report.json);
    latest = std::max(latest, report.time);
  };
  const auto read = [&](const std::string& path, const ReadPieces& pieces) {
    append(problems, read_reports(path, pieces, Detail::full, keep));
  };
  visit_report_files(folder, {.read = read, .unreadable = problems});
  if (reports.empty()) throw std::invalid_argument(say("{}: has no node's report", folder));
  side.host.clear();
  side.folder = folder;
  return reports;
}

std::vector<Diff::Change> changes_of(const std::string& host, const LatestReports& before, const LatestReports& after) {
  constexpr auto kind = Diff::Change::Kind::outcome;
  if (!before.contains(host)) return {{.kind = kind, .fact = "report", .from = "absent", .to = "present"}};
  if (!after.contains(host))
    return {{.kind = kind, .fact = "report", .from = "present", .to = "absent", .worse = true}};
  return compare_nodes({parse_saved_json(before.at(host).text)}, {parse_saved_json(after.at(host).text)}).changes;
}

}  // namespace

Diff compare_folders(const std::string& before, const std::string& after) {
  Diff diff;
  const LatestReports old_reports = read_folder(before, diff.before, diff.left_out);
  const LatestReports new_reports = read_folder(after, diff.after, diff.left_out);
  Strings hosts = collect(old_reports, [](const auto& entry) { return entry.first; });
  for (const auto& [host, report] : new_reports) {
    if (!old_reports.contains(host)) hosts.push_back(host);
  }
  std::ranges::sort(hosts, natural_less);
  for (const std::string& host : hosts) {
    for (Diff::Change& change : changes_of(host, old_reports, new_reports)) {
      change.host = host;
      diff.changes.push_back(std::move(change));
    }
  }
  std::ranges::stable_sort(diff.changes, {}, &Diff::Change::kind);
  return diff;
}

}  // namespace gdr
