#include "gdr/formats/explain.hpp"
#include "report/json.hpp"
#include "report/page.hpp"

namespace gdr {
namespace {

void describe_code(Page& page, const CodeEntry& code) {
  page.line(say("{}: {}", code.name, code.title), Tone::strong);
  page.paragraph("  ", code.meaning);
  page.paragraph(
      "  Status:  ",
      code.usual_status == "route"
          ? "a note while the other route works, a warning if it is set up and breaks, a failure if no route works"
          : code.usual_status);
  page.paragraph("  Confirm: ", code.confirm);
  page.steps("  Fix:     ", usual_fix(code.code));
}

std::string heading(const Match& match) {
  if (match.program.empty()) return match.text;
  std::string text =
      say("Line {}{}, from {}", match.line, match.host.empty() ? "" : " on " + match.host, match.program);
  if (match.count > 1) text += say("; {} times", match.count);
  if (match.hosts.size() > 1) text += say(" on {} hosts", match.hosts.size());
  return text;
}

void describe_match(Page& page, const Match& match, bool in_full) {
  page.line(heading(match), Tone::strong);
  if (!match.program.empty()) page.paragraph("  > ", match.text);
  if (!match.hint.empty()) page.paragraph("  ", match.hint);
  if (!in_full) {
    const Strings names = collect(match.candidates, [](Code code) { return std::string(name_of(code)); });
    return match.weight == Weight::follow_on ? void() : page.paragraph("  May be: ", join(names, ", "));
  }
  if (match.candidates.size() == 1) return page.gap(), describe_code(page, entry(match.candidates[0]));
  page.line("  Likeliest first, and how to tell:");
  int rank = 0;
  for (const Code code : match.candidates)
    page.paragraph(say("  {}. ", ++rank), say("{}: {}", name_of(code), entry(code).confirm));
}

}  // namespace

std::string explanation_text(const Explanation& explanation, const Style& style) {
  constexpr std::size_t most_shown = 6;
  Page page(style);
  const auto& matches = explanation.matches;
  if (matches.empty()) {
    page.line("Nothing here is a known GPUDirect RDMA error, errno or finding code.");
    if (!explanation.nearest.empty()) page.paragraph("Nearest codes: ", join(explanation.nearest, ", "));
    return page.text();
  }
  const bool from_log = !matches[0].program.empty();
  const std::size_t shown = style.verbose ? matches.size() : std::min(matches.size(), most_shown);
  for (const Match& match : std::span(matches).first(shown)) {
    page.gap();
    if (match.text.empty()) {
      describe_code(page, entry(match.candidates[0]));
    } else {
      describe_match(page, match, !from_log || style.verbose || &match == matches.data());
    }
  }
  if (matches[0].text.empty()) return page.text();
  page.gap();
  if (shown < matches.size()) page.line(say("{} more kinds of message; -v shows them.", matches.size() - shown));
  page.paragraph("", say("To settle it, run gdr-doctor {}, inside the job's own container and limits.",
                         matches[0].host.empty() ? "on the node" : "on " + matches[0].host));
  return page.text();
}

std::string explanation_json(const Explanation& explanation, const Style& style) {
  const auto match_json = [](const Match& match) {
    Json item{{"line", match.line}, {"candidates", names_json(match.candidates)}};
    if (!match.host.empty()) item["host"] = match.host;
    item.update({{"count", match.count},
                 {"hosts", match.hosts},
                 {"kind", name_of(match.weight)},
                 {"program", or_null(match.program)},
                 {"text", or_null(match.text)},
                 {"hint", or_null(match.hint)}});
    return item;
  };
  return dump({{"matches", collect(explanation.matches, match_json)}, {"nearest", explanation.nearest}}, style.pretty);
}

}  // namespace gdr
