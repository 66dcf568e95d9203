#include "base/json.hpp"
#include "base/phrases.hpp"
#include "commands/diff/diff.hpp"
#include "core/pages/page.hpp"

namespace gdr {
namespace {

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
  const Diff::Change& change = *line.first;
  const std::string what = line.what(style.verbose ? line.labels.size() : most_devices);
  if (change.kind == Diff::Change::Kind::finding && change.from.empty()) return say("new: {} ({})", what, change.to);
  if (change.kind == Diff::Change::Kind::finding && change.to.empty()) return say("gone: {} ({})", what, change.from);
  return say("{}: {} -> {}", what, or_none(change.from), or_none(change.to));
}

// A change, with all the hosts on which it reads the same.
struct ChangeRow {
  Diff::Change::Kind kind;
  std::string text;
  Strings hosts;
};

std::vector<ChangeRow> change_rows(const std::vector<ChangeLine>& lines, const Style& style) {
  std::vector<ChangeRow> rows;
  std::map<std::string, std::size_t> places;
  for (const ChangeLine& line : lines) {
    const auto [place, is_new] = places.try_emplace(change_text(line, style), rows.size());
    if (is_new) rows.push_back({line.first->kind, place->first});
    if (!line.first->host.empty()) rows[place->second].hosts.push_back(line.first->host);
  }
  return rows;
}

// A host's finding says the same as a fact with its code, and explains one without any.
bool is_said_by_a_finding(const Diff::Change& fact, const std::vector<Code>& findings) {
  return fact.code ? has(findings, *fact.code) : !findings.empty();
}

// Empty where nothing got worse. Of many hosts, the verdicts are left to the list above.
std::string what_got_worse(const std::vector<ChangeLine>& lines) {
  constexpr std::size_t most = 4;
  using enum Diff::Change::Kind;
  Strings items;
  Strings hosts;
  std::map<std::string, std::vector<Code>> findings;  // by host
  for (const ChangeLine& line : filter(lines, [](const ChangeLine& one) { return one.first->worse; })) {
    const Diff::Change& change = *line.first;
    const bool is_of_many = !change.host.empty();
    if (is_of_many) hosts.push_back(change.host);
    if (change.kind == finding && change.code) findings[change.host].push_back(*change.code);
    if (change.kind == fact && is_said_by_a_finding(change, findings[change.host])) continue;
    if (change.kind != outcome) {
      add_once(items, is_of_many ? change.fact : line.what(1));
    } else if (!is_of_many || change.fact != "verdict") {
      add_once(items, say("{} now {}", change.fact, change.to));
    }
  }
  if (items.empty() && hosts.empty()) return "";
  const std::string where = hosts.empty() ? "" : " on " + fold_hosts(hosts);
  return say("worse{}: {}", where, items.empty() ? "the verdict" : some_of(items, most));
}

std::string side_text(const Diff::Side& side) {
  if (!side.folder.empty()) return say("the reports in {}, the latest of {}", side.folder, side.time);
  return say("{} at {}, by gdr-doctor {}", side.host.empty() ? "a host without a name" : side.host, side.time,
             side.tool_version);
}

Json side_json(const Diff::Side& side) {
  return {{"host", or_null(side.host)}, {"time", side.time}, {"tool_version", side.tool_version}};
}

Json change_json(const Diff::Change& change) {
  Json item{{"kind", name_of(change.kind)}, {"fact", change.fact},      {"subject", or_null(change.subject)},
            {"from", or_null(change.from)}, {"to", or_null(change.to)}, {"worse", change.worse}};
  if (!change.host.empty()) item["host"] = change.host;
  return item;
}

}  // namespace

std::string ChangeLine::what(std::size_t most_devices) const {
  return labels.empty() ? first->fact : say("{} on {}", first->fact, some_of(labels, most_devices));
}

std::vector<ChangeLine> change_lines(const std::vector<Diff::Change>& changes) {
  std::vector<ChangeLine> lines;
  std::map<Strings, std::size_t> places;
  for (const Diff::Change& change : changes) {
    const auto [place, is_new] = places.try_emplace({change.host, change.fact, change.from, change.to}, lines.size());
    if (is_new) lines.push_back({.first = &change});
    if (change.label.empty()) continue;
    lines[place->second].labels.push_back(change.label);
    lines[place->second].subjects.push_back(change.subject);
  }
  return lines;
}

std::string diff_text(const Diff& diff, const Style& style) {
  Page page(style);
  page.paragraph("Old: ", side_text(diff.before));
  page.paragraph("New: ", side_text(diff.after));
  const std::vector<ChangeLine> lines = change_lines(diff.changes);
  const std::vector<ChangeRow> rows = change_rows(lines, style);
  std::optional<Diff::Change::Kind> section;
  for (const ChangeRow& row : rows) {
    if (row.kind != section) {
      section = row.kind;
      page.gap();
      page.line(heading_of(*section), Tone::strong);
    }
    page.item("  ", row.hosts.empty() ? row.text : say("{}: {}", fold_hosts(row.hosts), row.text));
  }
  page.gap();
  const std::string worse = what_got_worse(lines);
  if (rows.empty()) {
    page.line("No difference", Tone::strong);
  } else if (worse.empty()) {
    page.line(counted(rows.size(), "difference") + "; nothing got worse", Tone::strong);
  } else {
    page.line(counted(rows.size(), "difference") + "; ", Tone::bad, worse);
  }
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
