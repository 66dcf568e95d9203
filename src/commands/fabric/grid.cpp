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

class Grid {
 public:
  explicit Grid(const RunReport& report) : facts_(report.facts), run_(facts_.run) {
    for (const TestedLink& link : facts_.working_links()) {
      for (const LinkSide side : both_sides) working_ends_.insert(link.end_number(side));
    }
    for (const Finding& finding : report.findings) {
      if (!matters(finding)) continue;
      for (const Subject& end : facts_.ends_of(finding)) note(end, finding.status);
    }
    for (const std::optional<HostRecord>& host : run_.records.hosts()) {
      if (host && (!model_ || host->rails.size() > model_->rails.size())) model_ = &*host;
    }
  }

  void write(Page& page) const {
    if (!model_ || model_->rails.empty()) return;
    std::string heading = "Rail ";
    Strings legend;
    for (const RailRecord& rail : model_->rails) {
      heading += say("{:<3}", rail.position);
      legend.push_back(say("{}={}", rail.position, rail.nic));
    }
    page.gap();
    page.line(heading, Tone::strong);
    const auto all_rows = rows();
    std::size_t written = 0;
    for (auto row = all_rows.begin(); row != all_rows.end() && written < most_rows; ++row) {
      write_row(page, row->first, row->second);
      ++written;
    }
    if (written < all_rows.size()) page.line(say("     and {}", counted(all_rows.size() - written, "more row")));
    page.paragraph("     ", "X fails, ! warning, ? not proven, - no such rail", Tone::faint);
    page.paragraph("     ", join(legend, " "), Tone::faint);
  }

 private:
  // The worst rows come first.
  struct GridRow {
    Mark worst = Mark::absent;
    std::vector<Mark> marks;
    bool operator>(const GridRow& other) const { return std::tie(worst, marks) > std::tie(other.worst, other.marks); }
  };

  void note(const Subject& end, Status status) {
    if (status == Status::warn && end.device.empty()) return;
    const Mark mark = status == Status::fail ? Mark::fails : status == Status::warn ? Mark::warned : Mark::untested;
    marks_[end] = std::max(marks_[end], mark);
  }

  Mark mark_of(const Subject& end, Mark otherwise) const {
    const auto found = marks_.find(end);
    return found == marks_.end() ? otherwise : found->second;
  }

  Mark mark_of_rail(const HostRecord& host, std::size_t rail) const {
    const bool works = working_ends_.contains(end_number(host.rank, rail));
    return mark_of(facts_.subject(host.rank, host.rails[rail].nic), works ? Mark::works : Mark::untested);
  }

  GridRow row_of(Rank rank) const {
    const std::optional<HostRecord>& host = run_.records.hosts()[rank];
    GridRow row;
    for (const RailRecord& column : model_->rails) {
      const std::optional<std::size_t> rail = host ? same_rail(*model_, column, *host) : std::nullopt;
      const Mark own = rail ? mark_of_rail(*host, *rail) : Mark::absent;
      row.marks.push_back(std::max(own, mark_of(facts_.subject(rank), Mark::absent)));
      row.worst = std::max(row.worst, row.marks.back());
    }
    return row;
  }

  std::map<GridRow, Strings, std::greater<>> rows() const {
    std::map<GridRow, Strings, std::greater<>> hosts_by_row;
    for (std::size_t index = 0; index < run_.names.size(); ++index) {
      const auto rank = static_cast<Rank>(index);
      if (run_.records.hosts()[rank] || marks_.contains(facts_.subject(rank)))
        hosts_by_row[row_of(rank)].push_back(run_.names[rank]);
    }
    return hosts_by_row;
  }

  static void write_row(Page& page, const GridRow& row, const Strings& hosts) {
    constexpr std::size_t longest_list = 200;
    std::string cells = "     ";
    for (const Mark mark : row.marks) cells += say("{:<3}", mark_signs.at(static_cast<std::size_t>(mark)));
    const std::string folded = fold_hosts(hosts);
    const Tone tone = row.worst == Mark::fails ? Tone::bad : row.worst == Mark::works ? Tone::good : Tone::caution;
    page.line(cells, tone, " " + (folded.size() <= longest_list ? folded : counted(hosts.size(), "host")));
  }

  const RunFacts& facts_;
  const Run& run_;
  EndSet working_ends_;
  std::map<Subject, Mark> marks_;      // of the ends that findings name
  const HostRecord* model_ = nullptr;  // the host with the most rails, which names the columns
};

}  // namespace

void write_grid(Page& page, const RunReport& report) { Grid(report).write(page); }

}  // namespace gdr::fabric
