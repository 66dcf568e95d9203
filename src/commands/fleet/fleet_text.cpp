#include "base/phrases.hpp"
#include "commands/fleet/fleet.hpp"
#include "core/pages/finding_text.hpp"

namespace gdr {
namespace {

// Outliers that differ only in their device, so that new firmware on twelve NICs takes one line.
struct OutlierLine {
  const FleetSummary::Outlier* outlier;
  Strings devices;
};

std::vector<OutlierLine> outlier_lines(const std::vector<FleetSummary::Outlier>& outliers) {
  std::vector<OutlierLine> lines;
  std::map<Strings, std::size_t> places;
  for (const FleetSummary::Outlier& outlier : outliers) {
    const Strings key{outlier.fact, outlier.value, outlier.majority, join(outlier.hosts, ",")};
    const auto [place, is_new] = places.try_emplace(key, lines.size());
    if (is_new) lines.push_back({.outlier = &outlier});
    if (!outlier.label.empty()) lines[place->second].devices.push_back(outlier.label);
  }
  return lines;
}

// The code and its title. A report of a later release may have a code that this one lacks.
std::string code_with_title(const std::string& name) {
  const auto code = find_code(name);
  return code ? say("{}: {}", name, entry(*code).title) : name;
}

class FleetText {
 public:
  FleetText(const FleetSummary& summary, const Style& style)
      : summary_(summary), verbose_(style.verbose), page_(style) {}

  std::string render() {
    list(summary_.groups, [&](const FleetSummary::Group& group) { show_group(group); });
    if (!summary_.warnings.empty()) heading("Warnings");
    list(summary_.warnings, [&](const auto& warning) {
      page_.line("  " + code_with_title(warning.first), Tone::caution);
      show_affected("    ", warning.second);
    });
    if (!summary_.outliers.empty()) heading("Differs from like hardware");
    list(outlier_lines(summary_.outliers), [&](const OutlierLine& line) { show_outlier(line); });
    if (!summary_.namesakes.empty()) heading("Different nodes with one name");
    list(summary_.namesakes, [&](const FleetSummary::Member& node) {
      page_.line(say("  {}  {}  {}, line {}", fold_hosts({node.host}), name_of(node.outcome->verdict), node.source,
                     node.line));
    });
    page_.gap();
    show_hosts("No report: ", summary_.missing);
    show_hosts("Stale: ", summary_.stale);
    show_hosts("Only some devices checked: ", summary_.partial);
    list(summary_.unreadable, [&](const ReadProblem& problem) {
      const std::string host = problem.host.empty() ? "" : say(" ({})", problem.host);
      page_.paragraph("Unreadable: ", say("{}{}: {}", problem.source, host, problem.reason));
    });
    show_totals();
    return page_.text();
  }

 private:
  void heading(std::string_view title) {
    page_.gap();
    page_.line(title, Tone::strong);
  }

  template <class Items, class Show>
  void list(const Items& items, Show show) {
    constexpr std::size_t most = 32;
    std::size_t shown = 0;
    for (const auto& item : items) {
      if (shown == most && !verbose_) {
        page_.line(say("  and {} more; -v shows all", items.size() - most));
        return;
      }
      show(item);
      ++shown;
    }
  }

  // It is never wrapped, so that it can be pasted.
  std::string host_list(const Strings& hosts) const {
    constexpr std::size_t longest = 400;
    const std::string folded = fold_hosts(hosts);
    return folded.size() <= longest || verbose_ ? folded : say("{} (-v lists them)", counted(hosts.size(), "node"));
  }

  std::string device_list(const Strings& devices) const {
    constexpr std::size_t most = 4;
    return some_of(devices, verbose_ ? devices.size() : most);
  }

  void show_hosts(const std::string& lead, const Strings& hosts) {
    if (!hosts.empty()) page_.line(lead + host_list(hosts));
  }

  void show_affected(const std::string& margin, const FleetSummary::Affected& affected) {
    list(affected.hosts_by_subjects, [&](const auto& entry) {
      const auto& [subjects, hosts] = entry;
      page_.line(say("{}{}  {}", margin, host_list(hosts), device_list(subjects)));
    });
  }

  void show_group(const FleetSummary::Group& group) {
    if (group.root_cause.empty() && !verbose_) return;
    page_.gap();
    const std::string state = group.uses_gdr ? say("where the job uses GDR: {}", name_of(*group.uses_gdr))
                                             : std::string(name_of(group.verdict));
    page_.line(say("{} {}", counted(group.hosts.size(), "node"), state), tone_of(group.verdict),
               "  " + code_with_title(group.root_cause));
    if (group.hosts_by_subjects.size() > 1) show_hosts("  all: ", group.hosts);
    show_affected("  ", group);
    print_fix(page_, group.fix,
              group.fixes_differ ? "Usual fix (gdr-doctor on the node gives the exact steps)" : "Fix");
  }

  void show_outlier(const OutlierLine& line) {
    const FleetSummary::Outlier& outlier = *line.outlier;
    const std::string devices = line.devices.empty() ? "" : device_list(line.devices) + " ";
    page_.line(say("  {}  {}{}: {} (most: {})", host_list(outlier.hosts), devices, outlier.fact, outlier.value,
                   outlier.majority));
  }

  void show_totals() {
    std::map<Verdict, std::size_t> counts;
    for (const FleetSummary::Group& group : summary_.groups) counts[group.verdict] += group.hosts.size();
    const auto warned =
        std::ranges::count_if(summary_.nodes, [](const auto& node) { return !node.outcome->warnings.empty(); });
    Strings parts;
    for (const auto& [verdict, count] : counts) parts.push_back(say("{} {}", count, name_of(verdict)));
    std::string text = join(parts, ", ");
    if (summary_.job_gpus > 0)
      text += say("; GDR on {} of {}", summary_.job_gpus_with_gdr, counted(summary_.job_gpus, "GPU"));
    if (warned > 0) text += say("; {} with warnings", warned);
    if (!summary_.stale.empty()) text += say("; {} stale", summary_.stale.size());
    if (!summary_.missing.empty())
      text += say("{}{} without a report", parts.empty() ? "" : "; ", summary_.missing.size());
    page_.gap();
    page_.paragraph(counted(summary_.nodes.size(), "node") + (text.empty() ? "" : ": "), text, Tone::strong);
  }

  const FleetSummary& summary_;
  bool verbose_;
  Page page_;
};

}  // namespace

std::string fleet_text(const FleetSummary& summary, const Style& style) { return FleetText(summary, style).render(); }

}  // namespace gdr
