#include "base/phrases.hpp"
#include "commands/fleet/host_lines.hpp"
#include "core/pages/page.hpp"

namespace gdr {
namespace {

struct Section {
  Standing standing;
  std::string_view heading;
  Tone tone;
};

constexpr std::array sections{
    Section{Standing::not_ready, "Not ready", Tone::bad},
    Section{Standing::job_without_gdr, "Where the job does not use GDR throughout", Tone::bad},
    Section{Standing::unknown, "Unknown", Tone::caution},
    Section{Standing::warned, "Warnings", Tone::caution},
    Section{Standing::less, "Less than like hardware", Tone::caution},
    Section{Standing::different, "Differs from like hardware", Tone::strong},
    Section{Standing::likely_ready, "Likely ready", Tone::good},
    Section{Standing::ready, "Ready", Tone::good},
};

class FleetText {
 public:
  FleetText(const FleetSummary& summary, const Style& style)
      : summary_(summary), verbose_(style.verbose), lines_(host_lines(summary, style.verbose)), page_(style) {}

  std::string render() {
    for (const Section& section : sections)
      show_section(section, filter(lines_, [&](const HostLine& line) { return line.standing == section.standing; }));
    if (verbose_) show_fixes();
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

  void show_hosts(const std::string& lead, const Strings& hosts) {
    if (!hosts.empty()) page_.line(lead + host_list(hosts));
  }

  void show_section(const Section& section, const std::vector<HostLine>& lines) {
    constexpr std::size_t longest_lead = 30;
    if (!lines.empty()) page_.line(section.heading, section.tone);
    list(lines, [&](const HostLine& line) {
      const std::string hosts = "  " + host_list(line.hosts);
      const bool fits_beside = hosts.size() <= longest_lead && !line.text.empty();
      if (!fits_beside) page_.line(hosts);
      if (!line.text.empty()) page_.paragraph(fits_beside ? hosts + "  " : "    ", line.text);
    });
  }

  void show_fixes() {
    for (const FleetSummary::Group& group : summary_.groups) {
      if (group.fix.steps.empty()) continue;
      heading(code_with_title(group.root_cause));
      show_hosts("  On: ", group.hosts);
      print_fix(page_, group.fix,
                group.fixes_differ ? "Usual fix (gdr-doctor on the node gives the exact steps)" : "Fix");
    }
  }

  // Of those that neither fail nor warn.
  std::size_t count_nodes_with_less() const {
    std::size_t count = 0;
    for (const HostLine& line : lines_) count += line.standing == Standing::less ? line.hosts.size() : 0;
    return count;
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
    if (const std::size_t less = count_nodes_with_less(); less > 0) text += say("; {} with less", less);
    if (!summary_.stale.empty()) text += say("; {} stale", summary_.stale.size());
    if (!summary_.missing.empty())
      text += say("{}{} without a report", parts.empty() ? "" : "; ", summary_.missing.size());
    page_.gap();
    page_.paragraph(counted(summary_.nodes.size(), "node") + (text.empty() ? "" : ": "), text, Tone::strong);
  }

  const FleetSummary& summary_;
  bool verbose_;
  std::vector<HostLine> lines_;
  Page page_;
};

}  // namespace

std::string fleet_text(const FleetSummary& summary, const Style& style) { return FleetText(summary, style).render(); }

}  // namespace gdr
