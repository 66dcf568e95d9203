#include "core/pages/finding_text.hpp"

namespace gdr {

FindingBlock plain_block(const Ruling& ruling, const Finding& finding, std::string subjects) {
  std::string kind = upper(name_of(finding.status));
  if (&finding == ruling.root_cause())
    kind = finding.status == Status::fail ? say("Root cause ({})", name_of(finding.confidence)) : "Why unknown";
  return {.heading = say("{}: {}", kind, name_of(finding.code)),
          .tone = tone_of(finding.status),
          .message = finding.message,
          .subjects = std::move(subjects),
          .locations = finding.locations,
          .evidence = finding.evidence,
          .fix = finding.fix};
}

void print_finding(Page& page, const FindingBlock& block) {
  page.gap();
  page.line(block.heading, block.tone);
  page.paragraph("  ", block.message);
  if (!block.subjects.empty()) page.paragraph("  On:   ", block.subjects);
  for (const Location& location : block.locations)
    page.paragraph(&location == &block.locations.front() ? "  At:   " : "        ", location.text());
  for (const Evidence& evidence : block.evidence) {
    const bool first = &evidence == &block.evidence.front();
    page.paragraph(first ? "  Seen: " : "        ", say("{}: {}", evidence.source, evidence.value));
  }
  if (block.fix) print_fix(page, *block.fix);
}

void print_fix(Page& page, const Fix& fix, std::string_view heading) {
  constexpr std::string_view margin = "    ";
  if (fix.steps.empty()) return;
  page.line(say("  {}:", heading));
  page.steps(margin, fix.steps_with_reboot());
  if (fix.alternative.empty()) return;
  page.line(say("{}# Or, instead:", margin));
  page.steps(margin, all_held_back(fix.alternative));
}

}  // namespace gdr
