#include "base/phrases.hpp"
#include "commands/check/json.hpp"
#include "commands/diff/diff.hpp"
#include "core/pages/page.hpp"

namespace gdr {
namespace {

// Changes that differ only in their device.
struct ChangeLine {
  const Diff::Change* change;
  Strings devices;
};

std::vector<ChangeLine> change_lines(const Diff& diff) {
  std::vector<ChangeLine> lines;
  std::map<Strings, std::size_t> places;
  for (const Diff::Change& change : diff.changes) {
    const auto [place, is_new] = places.try_emplace({change.fact, change.from, change.to}, lines.size());
    if (is_new) lines.push_back({.change = &change});
    if (!change.label.empty()) lines[place->second].devices.push_back(change.label);
  }
  return lines;
}

std::string_view heading_of(Diff::Change::Kind kind) {
  switch (kind) {
    case Diff::Change::Kind::outcome: return "Outcome";
    case Diff::Change::Kind::finding: return "Findings";
    case Diff::Change::Kind::fact: return "Facts";
    case Diff::Change::Kind::counter: return "Error counters that rose";
  }
  return "";
}

std::string or_none(const std::string& value) { return value.empty() ? "none" : value; }

std::string change_text(const ChangeLine& line, const Style& style) {
  constexpr std::size_t most_devices = 3;
  const Diff::Change& change = *line.change;
  const std::string devices = some_of(line.devices, style.verbose ? line.devices.size() : most_devices);
  const std::string what = devices.empty() ? change.fact : say("{} on {}", change.fact, devices);
  if (change.kind == Diff::Change::Kind::finding && change.from.empty()) return say("new: {} ({})", what, change.to);
  if (change.kind == Diff::Change::Kind::finding && change.to.empty()) return say("gone: {} ({})", what, change.from);
  return say("{}: {} -> {}", what, or_none(change.from), or_none(change.to));
}

std::string side_text(const Diff::Side& side) {
  return say("{} at {}, by gdr-doctor {}", side.host.empty() ? "a host without a name" : side.host, side.time,
             side.tool_version);
}

Json side_json(const Diff::Side& side) {
  return {{"host", or_null(side.host)}, {"time", side.time}, {"tool_version", side.tool_version}};
}

Json change_json(const Diff::Change& change) {
  return {{"kind", name_of(change.kind)},
          {"fact", change.fact},
          {"subject", or_null(change.subject)},
          {"from", or_null(change.from)},
          {"to", or_null(change.to)}};
}

}  // namespace

std::string diff_text(const Diff& diff, const Style& style) {
  Page page(style);
  page.paragraph("Old: ", side_text(diff.before));
  page.paragraph("New: ", side_text(diff.after));
  const std::vector<ChangeLine> lines = change_lines(diff);
  std::optional<Diff::Change::Kind> section;
  for (const ChangeLine& line : lines) {
    if (line.change->kind != section) {
      section = line.change->kind;
      page.gap();
      page.line(heading_of(*section), Tone::strong);
    }
    page.item("  ", change_text(line, style));
  }
  page.gap();
  page.line(lines.empty() ? "No difference" : counted(lines.size(), "difference"), Tone::strong);
  return page.text();
}

std::string diff_json(const Diff& diff, const Style& style) {
  return dump({{"schema", "gdr-doctor.diff/1"},
               {"old", side_json(diff.before)},
               {"new", side_json(diff.after)},
               {"changes", collect(diff.changes, change_json)}},
              style.pretty);
}

}  // namespace gdr
