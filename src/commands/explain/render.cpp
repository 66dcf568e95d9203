#include "base/phrases.hpp"
#include "commands/check/json.hpp"
#include "commands/explain/explain.hpp"
#include "core/pages/page.hpp"

namespace gdr {
namespace {

using Matter = Explanation::Matter;

void describe_code(Page& page, const CodeEntry& code) {
  constexpr std::string_view weight_of_a_route =
      "a note while GPU memory can be reached another way, a warning if this way is set up and breaks, a failure if no "
      "way works";
  page.line(say("{}: {}", code.name, code.title), Tone::strong);
  page.paragraph("  ", code.meaning);
  page.paragraph("  Status:  ", code.usual_status == "route" ? weight_of_a_route : code.usual_status);
  page.paragraph("  Confirm: ", code.confirm);
  page.steps("  Fix:     ", usual_fix(code.code));
}

std::string match_heading(const Match& match) {
  if (!match.program) return match.first.text;
  std::string text = say("Line {}", match.first.line);
  if (!match.first.file.empty()) text += " of " + match.first.file;
  if (!match.first.host.empty()) text += " on " + match.first.host;
  text += say(", from {}", match.program->title);
  if (match.count > 1) text += say("; {} times", match.count);
  if (match.hosts.size() > 1) text += say(" on {} hosts", match.hosts.size());
  if (match.weight == Weight::notice) text += " (a notice)";
  return text;
}

std::string device_list(const Match& match) {
  constexpr std::size_t most_shown = 16;
  const auto label = [&](const NamedDevice& device) {
    return match.hosts.size() > 1 && !device.host.empty() ? say("{} on {}", device.pci, device.host) : device.pci;
  };
  return some_of(collect(match.devices, label), most_shown);
}

void introduce_match(Page& page, const Match& match, bool with_hint = true) {
  page.gap();
  page.paragraph("", match_heading(match), Tone::strong);
  if (match.program) page.paragraph("  > ", match.first.text);
  if (match.devices.size() > 1) page.paragraph("  Devices: ", device_list(match));
  if (with_hint && !match.hint.empty()) page.paragraph("  ", match.hint);
}

// The likeliest three, unless all are asked for.
std::vector<Code> guesses(const Match& match, const Style& style) {
  constexpr std::size_t most_shown = 3;
  std::vector<Code> codes = match.candidates;
  if (!style.verbose && codes.size() > most_shown) codes.resize(most_shown);
  return codes;
}

std::string brief_causes(const Match& match, const Style& style) {
  if (match.weight == Weight::follow_on && match.program) return "";
  return join(collect(guesses(match, style), [](Code code) { return std::string(name_of(code)); }), ", ");
}

void list_causes_in_full(Page& page, const Match& match, const Style& style) {
  if (match.candidates.size() == 1) {
    page.gap();
    page.line("The likeliest cause:");
    describe_code(page, entry(match.candidates[0]));
    return;
  }
  page.line("  Possible causes, likeliest first, and how to tell:");
  int rank = 0;
  for (const Code code : guesses(match, style)) {
    page.paragraph(say("  {}. ", ++rank), say("{}: {}", name_of(code), entry(code).title));
    page.paragraph("     ", entry(code).confirm);
  }
}

void describe_topic(Page& page, const Match& match) {
  if (match.candidates.size() == 1 && match.hint.empty()) {
    describe_code(page, entry(match.candidates[0]));
    return;
  }
  introduce_match(page, match);
  page.line("  Related findings:");
  for (const Code code : match.candidates) page.paragraph("  - ", say("{}: {}", name_of(code), entry(code).title));
  page.gap();
  page.line("For the details and the fix of one:");
  page.line(say("  gdr-doctor explain {}", name_of(match.candidates[0])));
}

// The first match is given in full, unless a number has so many meanings that a list of them serves better.
void describe_matches(Page& page, const Explanation& explanation, const Style& style) {
  constexpr std::size_t most_shown = 6;
  const std::vector<Match>& matches = explanation.matches;
  const bool from_log = explanation.subject == Matter::log;
  const bool first_in_full = from_log ? !explanation.unrelated_error : matches.size() <= 2;
  const std::size_t shown = style.verbose || !from_log ? matches.size() : std::min(matches.size(), most_shown);
  std::set<std::string> hints_given;
  std::set<std::vector<Code>> causes_given;
  for (std::size_t i = 0; i < shown; ++i) {
    const Match& match = matches[i];
    introduce_match(page, match, hints_given.insert(match.hint).second);
    const std::string brief = brief_causes(match, style);
    if (!causes_given.insert(guesses(match, style)).second) {
      if (!brief.empty()) page.line("  The causes are as above.");
    } else if (style.verbose || (i == 0 && first_in_full)) {
      list_causes_in_full(page, match, style);
    } else if (!brief.empty()) {
      page.paragraph("  May be: ", brief);
    }
  }
  page.gap();
  if (shown < matches.size()) page.line(say("Kinds of message not shown: {}. -v shows them.", matches.size() - shown));
}

void describe_errors(Page& page, const Explanation& explanation, const Style& style) {
  if (const auto& peer = explanation.common_peer) {
    page.paragraph("", say("{} hosts lost the same peer, {}. Look there first.", peer->lost_by, peer->name),
                   Tone::strong);
  }
  const std::size_t meanings = explanation.matches.size() + (explanation.unrelated_error ? 1 : 0);
  if (explanation.unrelated_error) {
    introduce_match(page, *explanation.unrelated_error);
    page.line("  That is no fault of GPUDirect RDMA.");
  }
  describe_matches(page, explanation, style);
  if (explanation.subject == Matter::number && meanings > 1) {
    page.paragraph(
        "", "The meaning depends on what gave the number. Paste the whole line, in quotes, to learn which it is.");
    return;
  }
  const NextStep step = next_step(explanation);
  page.paragraph("", step.advice);
  if (!step.command.empty()) page.line("  " + step.command);
  if (!step.may_be_the_job) return;
  page.line("If that says READY, start the job like this, to see its own calls:");
  page.line("  gdr-doctor job -- COMMAND");
}

Json match_json(const Match& match) {
  Json item{{"line", match.first.line}, {"candidates", names_json(match.candidates)}};
  if (!match.first.host.empty()) item["host"] = match.first.host;
  if (!match.first.file.empty()) item["file"] = match.first.file;
  item["count"] = match.count;
  item["hosts"] = match.hosts;
  item["devices"] = collect(match.devices, [](const NamedDevice& device) {
    return Json{{"host", or_null(device.host)}, {"pci", device.pci}};
  });
  item["kind"] = name_of(match.weight);
  item["program"] = match.program ? Json(match.program->title) : Json();
  item["text"] = or_null(match.first.text);
  item["hint"] = or_null(match.hint);
  return item;
}

}  // namespace

std::string explanation_text(const Explanation& explanation, const Style& style) {
  Page page(style);
  if (explanation.matches.empty() && !explanation.unrelated_error) {
    page.line("Nothing here is a known GPUDirect RDMA error, errno or finding code.");
    if (!explanation.nearest.empty()) page.paragraph("Nearest codes: ", join(explanation.nearest, ", "));
  } else if (explanation.subject == Matter::codes) {
    for (const Match& match : explanation.matches) {
      page.gap();
      describe_code(page, entry(match.candidates[0]));
    }
  } else if (explanation.subject == Matter::topic) {
    describe_topic(page, explanation.matches[0]);
  } else {
    describe_errors(page, explanation, style);
  }
  return page.text();
}

std::string explanation_json(const Explanation& explanation, const Style& style) {
  Json all{{"matches", collect(explanation.matches, match_json)}, {"nearest", explanation.nearest}};
  if (explanation.unrelated_error) all["unrelated_error"] = match_json(*explanation.unrelated_error);
  if (const auto& peer = explanation.common_peer)
    all["common_peer"] = {{"host", peer->name}, {"lost_by", peer->lost_by}};
  if (explanation.subject == Matter::log && !explanation.matches.empty())
    all["next_command"] = or_null(next_step(explanation).command);
  return dump(all, style.pretty);
}

}  // namespace gdr
