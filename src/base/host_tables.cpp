#include "base/host_tables.hpp"

#include <array>

#include "base/algorithms.hpp"
#include "base/hosts.hpp"
#include "base/numbers.hpp"

namespace gdr {
namespace {

// A separator between quotes or brackets is none. Spaces in a row count as one.
Strings table_cells(std::string_view row, std::string_view delimiters) {
  Strings cells(1);
  bool in_quotes = false;
  bool in_brackets = false;
  for (const char c : row) {
    if (c == '[' || c == ']') in_brackets = c == '[' && !in_quotes;
    if (c == '"') {
      in_quotes = !in_quotes;
    } else if (in_quotes || in_brackets || !contains(delimiters, {&c, 1})) {
      cells.back() += c;
    } else if (c != ' ' || !cells.back().empty()) {
      cells.emplace_back();
    }
  }
  return cells;
}

// How surely a title stands above host names. Lower is surer; nothing for any other title.
std::optional<std::size_t> rank_of_title(std::string_view title) {
  constexpr auto titles =
      std::to_array<std::string_view>({"hostname", "hostnames", "nodename", "nodenames", "nodelist", "hostlist", "host",
                                       "node", "fqdn", "servername", "name", "hosts", "nodes", "servers", "machines"});
  const std::string letters = join(split(lower(title), " \t_-:"), "");
  const auto* const found = std::ranges::find(titles, letters);
  if (found != titles.end()) return found - titles.begin();
  const bool names_a_group = letters.ends_with("nodes") || letters.ends_with("hosts") || letters.starts_with("hosts(");
  return names_a_group ? std::optional(titles.size()) : std::nullopt;
}

bool is_numbered_host(std::string_view cell) {
  const std::string_view name = trim(cell);
  const std::string_view before_range = cut(name, '[').first;
  return is_host_name(before_range) && !numbers_in(name).empty();
}

std::string name_stem(std::string_view name) {
  const std::string_view bare = trim(name);
  return lower(bare.substr(0, bare.find_first_of("0123456789[")));
}

}  // namespace

std::optional<HostColumn> HostColumn::under_heading(std::string_view line) {
  const std::size_t separator = line.find_first_of(",;\t|");
  HostColumn column;
  for (const std::string_view candidate : {",", ";", "\t", "|"}) {
    if (separator != line.npos && line[separator] == candidate[0]) column.delimiters_ = candidate;
  }
  const Strings spaced = words(line);
  const bool is_spaced_table =
      spaced.size() > 1 && (contains(trim(line), "  ") || (upper(line) == line && rank_of_title(spaced[0])));
  if (column.is_only_column() && is_spaced_table) column.delimiters_ = " ";

  const Strings titles = table_cells(line, column.delimiters_);
  if (is_numbered_host(titles[0])) return std::nullopt;
  std::optional<std::size_t> best;
  for (std::size_t index = 0; index < titles.size(); ++index) {
    const auto rank = rank_of_title(titles[index]);
    if (!rank || (best && *best <= *rank)) continue;
    best = rank;
    column.index_ = index;
  }
  return best ? std::optional(column) : std::nullopt;
}

std::string HostColumn::cell_of(std::string_view row) const {
  const Strings cells = table_cells(row, delimiters_);
  if (index_ >= cells.size()) return "";
  const std::string_view cell = trim(cells[index_]);
  const bool is_rule = cell.find_first_not_of("-=:") == cell.npos;
  return is_rule || rank_of_title(cell) ? "" : std::string(cell);
}

int lines_above_table(std::string_view text) {
  constexpr int most_title_lines = 8;
  for (int above = 0; above <= most_title_lines && !text.empty(); ++above) {
    const auto [line, rest] = cut(text, '\n');
    const std::string_view content = cut(line, '#').first;
    const auto column = contains(content, "=") ? std::nullopt : HostColumn::under_heading(content);
    if (column && !column->is_only_column()) return above;
    if (is_numbered_host(table_cells(content, ",;\t:")[0]) || contains(content, "=")) break;
    text = rest;
  }
  return 0;
}

void HeadlessTable::take_row(const Strings& cells) {
  if (!possible_ || cells.empty()) return;
  const bool may_be_heading = rows_ == 0 && numbers_in(join(cells, "")).empty();
  if (may_be_heading) return;
  const std::string stem = name_stem(cells[0]);
  if (rows_++ == 0) first_stem_ = stem;
  const auto is_other_kind = [&](const std::string& cell) { return name_stem(cell) != stem; };
  possible_ = stem == first_stem_ && std::ranges::any_of(cells, is_other_kind);
}

}  // namespace gdr
