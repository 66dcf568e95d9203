#include "commands/fabric/fabric.hpp"

#include "base/hosts.hpp"
#include "base/phrases.hpp"
#include "commands/fabric/protocol/schedule.hpp"

namespace gdr::fabric {
namespace {

// From the least to the most serious.
enum class Mark { absent, works, untested, warned, fails };
constexpr auto mark_signs = std::to_array<std::string_view>({"-", "ok", "?", "!", "X"});
constexpr std::size_t most_rows = 12;

// What the findings say of one host: by rail, and under the empty name of the host as a whole.
using HostMarks = std::map<std::string, Mark>;

struct GridRow {
  Mark worst = Mark::absent;
  std::vector<Mark> marks;

  bool operator>(const GridRow& other) const { return std::tie(worst, marks) > std::tie(other.worst, other.marks); }
};

std::vector<HostMarks> marks_by_rank(const RunReport& report) {
  std::vector<HostMarks> marks(report.facts.run.names.size());
  for (const Finding& finding : report.findings) {
    if (!matters(finding)) continue;
    Mark mark = finding.status == Status::fail ? Mark::fails : Mark::untested;
    if (finding.status == Status::warn) mark = Mark::warned;
    for (const Subject& end : report.facts.ends_of(finding)) {
      if (mark == Mark::warned && end.device.empty()) continue;
      Mark& kept = marks[report.facts.rank_of(end)][end.device];
      kept = std::max(kept, mark);
    }
  }
  return marks;
}

Mark mark_of_rail(const RunFacts& facts, const HostRecord& host, std::size_t rail, const HostMarks& marks) {
  if (const auto found = marks.find(host.rails[rail].nic); found != marks.end()) return found->second;
  return facts.working_ends.contains(end_number(host.rank, rail)) ? Mark::works : Mark::untested;
}

GridRow grid_row_of(const RunFacts& facts, const HostRecord& model, const std::optional<HostRecord>& host,
                    const HostMarks& marks) {
  const Mark of_host = marks.contains("") ? marks.at("") : Mark::absent;
  GridRow row;
  for (const RailRecord& column : model.rails) {
    const std::optional<std::size_t> rail = host ? same_rail(model, column, *host) : std::nullopt;
    row.marks.push_back(std::max(of_host, rail ? mark_of_rail(facts, *host, *rail, marks) : Mark::absent));
    row.worst = std::max(row.worst, row.marks.back());
  }
  return row;
}

void write_grid_row(Page& page, const GridRow& row, const Strings& hosts) {
  constexpr std::size_t longest_list = 200;
  std::string cells = "     ";
  for (const Mark mark : row.marks) cells += say("{:<3}", mark_signs.at(static_cast<std::size_t>(mark)));
  const std::string folded = fold_hosts(hosts);
  const Tone tone = row.worst == Mark::fails ? Tone::bad : row.worst == Mark::works ? Tone::good : Tone::caution;
  page.line(cells, tone, " " + (folded.size() <= longest_list ? folded : counted(hosts.size(), "host")));
}

// The worst rows come first.
void write_grid_rows(Page& page, const RunReport& report, const HostRecord& model) {
  const Run& run = report.facts.run;
  const std::vector<HostMarks> marks = marks_by_rank(report);
  std::map<GridRow, Strings, std::greater<>> hosts_by_row;
  for (std::size_t rank = 0; rank < run.names.size(); ++rank) {
    const std::optional<HostRecord>& host = run.records.hosts()[rank];
    if (host || !marks[rank].empty())
      hosts_by_row[grid_row_of(report.facts, model, host, marks[rank])].push_back(run.names[rank]);
  }
  std::size_t rows = 0;
  for (const auto& [row, hosts] : hosts_by_row) {
    if (++rows <= most_rows) write_grid_row(page, row, hosts);
  }
  if (rows > most_rows) page.line(say("     and {}", counted(rows - most_rows, "more row")));
}

}  // namespace

// The host with the most rails names the columns.
void write_grid(Page& page, const RunReport& report) {
  const std::vector<const HostRecord*> hosts = report.facts.known_hosts();
  const auto model = std::ranges::max_element(hosts, {}, [](const HostRecord* host) { return host->rails.size(); });
  if (model == hosts.end() || (*model)->rails.empty()) return;
  std::string heading = "Rail ";
  Strings legend;
  for (const RailRecord& rail : (*model)->rails) {
    heading += say("{:<3}", rail.position);
    legend.push_back(say("{}={}", rail.position, rail.nic));
  }
  page.gap();
  page.line(heading, Tone::strong);
  write_grid_rows(page, report, **model);
  page.paragraph("     ", "X fails, ! warning, ? not proven, - no such rail", Tone::faint);
  page.paragraph("     ", join(legend, " "), Tone::faint);
}

}  // namespace gdr::fabric
