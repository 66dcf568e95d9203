// Two folders of reports, such as a fleet's before and after an upgrade.
#include "base/numbers.hpp"
#include "commands/diff/diff.hpp"
#include "commands/fleet/node_identity.hpp"
#include "commands/fleet/report_files.hpp"

namespace gdr {
namespace {

// The latest report of each host in a folder.
class LatestReports {
 public:
  LatestReports(const std::string& folder, std::vector<ReadProblem>& problems) {
    const auto read = [&](const std::string& path, const ReadPieces& pieces) {
      append(problems, read_reports(path, pieces, Detail::full, [&](const SavedReport& report) { keep(report); }));
    };
    const auto unreadable = [&](const std::string& path, const std::string& reason) {
      problems.push_back({.source = path, .reason = reason});
    };
    visit_report_files(folder, {.read = read, .unreadable = unreadable});
    if (by_host_.empty()) throw std::invalid_argument(say("{}: has no node's report", folder));
    side_.host.clear();
    side_.folder = folder;
  }

  const Diff::Side& side() const { return side_; }
  Strings hosts() const {
    return collect(by_host_, [](const auto& entry) { return entry.first; });
  }
  bool has_host(const std::string& host) const { return by_host_.contains(host); }
  SavedJson report(const std::string& host) const { return parse_saved_json(by_host_.at(host).text); }

 private:
  // A report takes a tenth of the memory as text.
  struct Kept {
    std::int64_t time = 0;
    std::string text;
  };

  void keep(const SavedReport& report) {
    if (report.json.contains("job")) return;
    Kept& kept = by_host_[short_host_name(identity_of(report).host)];
    if (report.time >= kept.time) kept = {report.time, report.json.dump()};
    if (report.time < latest_) return;
    latest_ = report.time;
    side_ = side_of(report.json);
  }

  std::map<std::string, Kept> by_host_;
  std::int64_t latest_ = 0;
  Diff::Side side_;
};

std::vector<Diff::Change> changes_of(const std::string& host, const LatestReports& before, const LatestReports& after) {
  constexpr auto kind = Diff::Change::Kind::outcome;
  if (!before.has_host(host)) return {{.kind = kind, .fact = "report", .from = "absent", .to = "present"}};
  if (!after.has_host(host))
    return {{.kind = kind, .fact = "report", .from = "present", .to = "absent", .worse = true}};
  return compare_nodes({before.report(host)}, {after.report(host)}).changes;
}

}  // namespace

Diff compare_folders(const std::string& before, const std::string& after) {
  std::vector<ReadProblem> problems;
  const LatestReports old_reports(before, problems);
  const LatestReports new_reports(after, problems);
  Strings hosts = old_reports.hosts();
  append(hosts, filter(new_reports.hosts(), [&](const std::string& host) { return !old_reports.has_host(host); }));
  std::ranges::sort(hosts, natural_less);
  Diff diff{.before = old_reports.side(), .after = new_reports.side(), .left_out = problems};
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
