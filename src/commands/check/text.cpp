// The report that a person reads: a row for each area, the details of what is wrong, and the verdict last.
#include "base/phrases.hpp"
#include "base/quoting.hpp"
#include "commands/check/outline.hpp"

namespace gdr {
namespace {

// What needs attention is in capitals.
std::string status_label(Status status) {
  if (status == Status::pass) return "ok";
  return status >= Status::warn ? upper(name_of(status)) : std::string(name_of(status));
}

void print_rows(Page& page, const std::vector<Outline::Row>& rows) {
  constexpr std::size_t status_width = 8;
  std::size_t name_width = 10;
  for (const Outline::Row& row : rows) name_width = std::max(name_width, row.name.size() + 1);
  for (const Outline::Row& row : rows) {
    const std::string label = say("{:{}}", row.label.empty() ? status_label(row.status) : row.label, status_width);
    // A row about several areas names them in its text.
    const std::size_t indent = row.name.empty() ? 0 : name_width;
    const Strings lines = wrap(printable(row.text), Page::width - status_width - indent);
    page.line(label, tone_of(row.status), say("{:{}}{}", row.name, indent, lines.empty() ? "" : lines[0]));
    for (std::size_t i = 1; i < lines.size(); ++i) page.line(std::string(status_width + indent, ' ') + lines[i]);
  }
}

void print_timings(Page& page, const std::vector<Outline::Timing>& timings) {
  if (timings.empty()) return;
  page.gap();
  page.line(say("{:36}{:>10}{:>10}{:>10}", "Gb/s within the node, not the cable", "to GPU", "from GPU", "host"),
            Tone::strong);
  for (const auto& [pair, rates] : timings) {
    page.line(say("{:36}{:10.4g}{:10.4g}{:10.4g}", pair, gigabits(rates.to_gpu), gigabits(rates.from_gpu),
                  gigabits(rates.host)));
  }
}

void print_notes(Page& page, const Strings& notes) {
  if (!notes.empty()) page.gap();
  for (const std::string& note : notes) page.paragraph("Note: ", note);
}

void print_requests(Page& page, const Report& report) {
  page.gap();
  if (!report.ask_for.empty()) {
    page.line("Ask for: ", Tone::strong, join(report.ask_for, "; "));
  } else if (report.verdict == Verdict::not_ready) {
    page.line("Ask for: ", Tone::strong, "nothing more");
  } else {
    page.line("Ask for: ", Tone::strong, "gdr-doctor capture, since only a run on the node can tell more");
  }
}

}  // namespace

std::string report_text(const Report& report, const Style& style) {
  const Outline outline = style.verbose ? full_outline(report) : brief_outline(report);
  Page page(style);
  for (const std::string& line : outline.heading) page.item("", line);
  page.gap();
  print_rows(page, outline.rows);
  page.gap();
  for (const Outline::Trial& trial : outline.trials) page.paragraph(trial.pair + "  ", trial.text);
  if (!outline.failed_calls.empty())
    page.item("", "Calls that failed, some of them by design: " + outline.failed_calls);
  print_timings(page, outline.timings);
  for (const FindingBlock& finding : outline.findings) print_finding(page, finding);
  print_notes(page, report.notes);
  page.gap();
  page.paragraph(verdict_label(outline.verdict) + "  ", outline.conclusion, tone_of(outline.verdict));
  if (report.source == "files") print_requests(page, report);
  return page.text();
}

std::string report_line(const Report& report, const Style& style) {
  const std::string where = style.verbose && report.root_cause() ? where_in_one_line(*report.root_cause()) : "";
  return where.empty() ? report.summary + "\n" : say("{} [at {}]\n", report.summary, where);
}

}  // namespace gdr
