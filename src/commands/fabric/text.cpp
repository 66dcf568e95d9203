// The report that a person reads: one line when all is well; else the grid, the findings, and the verdict last.
#include "commands/fabric/fabric.hpp"

namespace gdr::fabric {
namespace {

void write_finding(Page& page, const RunReport& report, const Finding& finding) {
  print_finding(page, plain_block(report, finding, join(folded_subjects(finding.subjects), "; ")));
}

std::string link_outcome(const TestedLink& link) {
  const LinkRecord& record = link.record();
  if (record.failure) return link.failure_text();
  std::string text = record.gpu_memory ? "host and GPU memory" : "host memory";
  if (link.megabits() > 0)
    text += say(", {:.1f} Gb/s there, {:.1f} back", gigabits(record.from.megabits), gigabits(record.to.megabits));
  return text;
}

void write_links(Page& page, const RunReport& report) {
  page.gap();
  for (const TestedLink& link : report.facts.links) {
    const bool sound = link.works() && !link.slow;
    page.line(say("{:9}", link.slow ? "slow" : name_of(link.status)), sound ? Tone::good : Tone::caution,
              say("{}: {}", link.name(), link_outcome(link)));
  }
}

void write_details(Page& page, const RunReport& report, const Style& style) {
  const bool in_full = style.verbose || report.root_cause() || report.count(Status::warn) > 0;
  if (style.verbose) write_links(page, report);
  if (in_full) write_grid(page, report);
  write_load(page, report.facts, style);
  if (!report.facts.loads.empty()) page.gap();
  if (!in_full) return;
  for (const Finding& finding : report.findings) {
    const bool shown = style.verbose || matters(finding) || finding.ignored() || !finding.weighed;
    if (shown && &finding != report.root_cause()) write_finding(page, report, finding);
  }
  if (report.root_cause()) write_finding(page, report, *report.root_cause());
  page.gap();
}

}  // namespace

// A launcher prints the output of all hosts together, so a host whose part is in another's report says one line.
std::string fabric_text(const RunReport& report, const Style& style) {
  const Run& run = report.facts.run;
  Page page(style);
  if (run.whole || run.left_out || style.verbose) write_details(page, report, style);
  const bool repeats_verdict = !report.root_index && report.exit_status == 0;
  const std::string_view summary = repeats_verdict ? trim(cut(report.summary, ':').second) : report.summary;
  const std::string viewpoint = run.whole ? "" : say(" (seen from {})", run.names[run.rank]);
  page.line(verdict_label(report.verdict), tone_of(report.verdict), say("  {}{}", summary, viewpoint));
  return page.text();
}

std::string fabric_line(const RunReport& report, const Style& /*style*/) { return report.summary + "\n"; }

}  // namespace gdr::fabric
