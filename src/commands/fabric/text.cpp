// The report that a person reads: one line when all is well; else the grid, the findings, and the verdict last.
#include "checks/links/checks.hpp"
#include "commands/fabric/grid.hpp"
#include "core/pages/finding_text.hpp"

namespace gdr::fabric {
namespace {

void write_finding(Page& page, const Judgement& judgement, const PlacedFinding& placed) {
  const Finding& finding = placed.finding;
  const std::string kind = &finding == judgement.root_cause() ? say("Root cause ({})", name_of(finding.confidence))
                                                              : upper(name_of(finding.status));
  print_finding(page, {.heading = say("{}: {}", kind, name_of(finding.code)),
                       .tone = tone_of(finding.status),
                       .message = finding.message,
                       .subjects = join(folded_places(judgement.run, placed.places), "; "),
                       .evidence = finding.evidence,
                       .fix = finding.fix});
}

std::string link_outcome(const Link& link) {
  const LinkRecord& record = link.record();
  if (record.failure) return link.failure_text();
  std::string text = record.gpu_memory ? "host and GPU memory" : "host memory";
  if (link.megabits() > 0)
    text += say(", {:.1f} Gb/s there, {:.1f} back", record.from.megabits / 1000.0, record.to.megabits / 1000.0);
  return text;
}

void write_links(Page& page, const Judgement& judgement) {
  page.gap();
  for (const JudgedLink& judged : judgement.links) {
    const Link link = Link::of(judgement, judged);
    const bool sound = judged.status == LinkStatus::works && !judged.slow;
    page.line(say("{:9}", judged.slow ? "slow" : name_of(judged.status)), sound ? Tone::good : Tone::caution,
              say("{}: {}", link.name(), link_outcome(link)));
  }
}

void write_rates(Page& page, const Judgement& judgement) {
  std::vector<std::int32_t> rates;
  for (const Link& link : working_links(judgement)) {
    if (link.megabits() > 0) rates.push_back(link.megabits());
  }
  if (rates.empty()) return;
  std::ranges::sort(rates);
  page.gap();
  page.paragraph("", say("Links ran at {:.1f} to {:.1f} Gb/s, half of them at {:.1f} or more.", rates.front() / 1000.0,
                         rates.back() / 1000.0, rates[rates.size() / 2] / 1000.0));
}

void write_details(Page& page, const Judgement& judgement, const Style& style) {
  const auto matters = [](const PlacedFinding& placed) { return placed.finding.status != Status::info; };
  const bool troubled = std::ranges::any_of(judgement.findings, matters);
  if (style.verbose) write_links(page, judgement);
  if (style.verbose || troubled) write_grid(page, judgement);
  write_rates(page, judgement);
  for (const PlacedFinding& placed : judgement.findings) {
    if (&placed.finding != judgement.root_cause() && (style.verbose || troubled))
      write_finding(page, judgement, placed);
  }
  if (judgement.root_index) write_finding(page, judgement, judgement.findings[*judgement.root_index]);
  if (style.verbose || troubled) page.gap();
}

}  // namespace

// A launcher prints the output of all hosts together, so only the host with the whole run says more than a line.
std::string fabric_text(const Judgement& judgement, const Style& style) {
  const Run& run = judgement.run;
  Page page(style);
  if (run.whole || style.verbose) write_details(page, judgement, style);
  const bool repeats_verdict = !judgement.root_index && judgement.exit_status == 0;
  const std::string_view summary = repeats_verdict ? trim(cut(judgement.summary, ':').second) : judgement.summary;
  const std::string viewpoint = run.whole ? "" : say(" (seen from {})", run.names[run.rank]);
  page.line(verdict_label(judgement.verdict), tone_of(judgement.verdict), say("  {}{}", summary, viewpoint));
  return page.text();
}

std::string fabric_line(const Judgement& judgement, const Style& /*style*/) { return judgement.summary + "\n"; }

}  // namespace gdr::fabric
