#include "core/pages/page.hpp"
#include "base/phrases.hpp"
#include "base/quoting.hpp"

namespace gdr {
namespace {

std::string_view escape_code(Tone tone) {
  switch (tone) {
    case Tone::good: return "32";
    case Tone::caution: return "33";
    case Tone::bad: return "1;31";
    case Tone::faint: return "2";
    case Tone::strong: return "1";
    case Tone::plain: break;
  }
  return "";
}

bool is_prose(std::string_view step) { return is_comment(step) && !is_held_back(step); }

// A sentence that runs over several steps becomes one step.
Strings with_sentences_joined(const Strings& steps) {
  Strings joined;
  for (const std::string& step : steps) {
    const bool in_sentence =
        !joined.empty() && is_prose(joined.back()) && !joined.back().ends_with('.') && !joined.back().ends_with(':');
    if (in_sentence && is_prose(step)) {
      joined.back() += step.substr(1);
    } else {
      joined.push_back(step);
    }
  }
  return joined;
}

}  // namespace

void Page::line(std::string_view lead, Tone tone, std::string_view rest) {
  const bool painted = colour_ && tone != Tone::plain;
  text_ += painted ? say("\x1b[{}m{}\x1b[0m", escape_code(tone), printable(lead)) : printable(lead);
  text_ += printable(rest);
  while (text_.ends_with(' ')) text_.pop_back();
  text_ += '\n';
}

void Page::paragraph(std::string_view lead, std::string_view text, Tone tone) {
  const Strings lines = wrap(printable(text), width - std::min(lead.size(), width / 2));
  line(lead, tone, lines.empty() ? "" : lines[0]);
  for (std::size_t i = 1; i < lines.size(); ++i) line(std::string(lead.size(), ' ') + lines[i]);
}

void Page::item(std::string_view margin, std::string_view text) {
  constexpr std::string_view hanging = "    ";
  const Strings lines = wrap(printable(text), width - margin.size() - hanging.size());
  for (std::size_t i = 0; i < lines.size(); ++i) line(say("{}{}{}", margin, i == 0 ? "" : hanging, lines[i]));
}

void Page::steps(std::string_view lead, const Strings& steps) {
  Strings lines;
  for (const std::string& step : with_sentences_joined(steps)) {
    if (!is_prose(step)) {
      lines.push_back(step);
      continue;
    }
    for (const std::string& part : wrap(printable(step.substr(1)), width - lead.size() - 2))
      lines.push_back("# " + part);
  }
  const std::string margin(lead.size(), ' ');
  for (std::size_t i = 0; i < lines.size(); ++i) line(i == 0 ? lead : margin, Tone::plain, lines[i]);
}

void Page::gap() {
  if (!text_.empty() && !text_.ends_with("\n\n")) text_ += '\n';
}

Tone tone_of(Verdict verdict) {
  if (verdict == Verdict::not_ready) return Tone::bad;
  return verdict == Verdict::unknown ? Tone::caution : Tone::good;
}

Tone tone_of(Status status) {
  switch (status) {
    case Status::skip: return Tone::faint;
    case Status::pass: return Tone::good;
    case Status::unknown:
    case Status::warn: return Tone::caution;
    case Status::fail: return Tone::bad;
    case Status::info: break;
  }
  return Tone::plain;
}

std::string escaped_for_quotes(std::string_view text) {
  return replace_all(replace_all(printable(text), "\\", "\\\\"), "\"", "\\\"");
}

std::string verdict_label(Verdict verdict) { return replace_all(upper(name_of(verdict)), "-", " "); }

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
