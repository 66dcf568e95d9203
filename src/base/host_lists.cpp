#include <stdexcept>

#include "base/algorithms.hpp"
#include "base/host_tables.hpp"
#include "base/hosts.hpp"
#include "base/numbers.hpp"
#include "base/phrases.hpp"
#include "base/quoting.hpp"

namespace gdr {
namespace {

constexpr std::size_t longest_host_name = 253;

bool is_ipv6_address(std::string_view text) {
  return std::ranges::count(text, ':') >= 2 && text.find_first_not_of("0123456789abcdefABCDEF:.") == text.npos;
}

// One item between brackets: Slurm's 7 and 001-032, or Ansible's 001:032, 1:9:2 and a:f.
class HostRange {
 public:
  explicit HostRange(std::string_view text) {
    const bool ansible = contains(text, ":");
    const auto [low, rest] = cut(text, ansible ? ':' : '-');
    const auto [high, stride] = cut(low.size() == text.size() ? low : rest, ':');
    letters_ = ansible && is_one_letter(low) && is_one_letter(high);
    width_ = low.size();
    first_ = letters_ ? low[0] : number(low);
    last_ = letters_ ? high[0] : number(high);
    stride_ = stride.empty() ? 1 : number(stride);
    if (last_ < first_ || stride_ == 0) refuse();
  }

  std::int64_t size() const { return (last_ - first_) / stride_ + 1; }

  std::string at(std::int64_t position) const {
    const std::int64_t value = first_ + position * stride_;
    return letters_ ? std::string(1, static_cast<char>(value)) : say("{:0{}}", value, width_);
  }

 private:
  [[noreturn]] static void refuse() { throw std::invalid_argument("has a range that is not LOW-HIGH or LOW:HIGH"); }

  static bool is_one_letter(std::string_view text) { return text.size() == 1 && is_letter(text[0]); }

  static std::int64_t number(std::string_view text) {
    const std::int64_t value = parse_integer(trim(text)).value_or(-1);
    if (value < 0 || value == INT64_MAX) refuse();
    return value;
  }

  bool letters_ = false;
  std::size_t width_ = 0;
  std::int64_t first_ = 0;
  std::int64_t last_ = 0;
  std::int64_t stride_ = 1;
};

// The text before and after the colon of ":PORT" or ":[PORTS]". The second is empty without one.
std::pair<std::string_view, std::string_view> split_ports(std::string_view text) {
  if (is_ipv6_address(text)) return {text, ""};
  bool in_brackets = false;
  for (std::size_t at = 0; at + 1 < text.size(); ++at) {
    if (text[at] == '[' || text[at] == ']') in_brackets = text[at] == '[';
    if (text[at] == ':' && !in_brackets) return {text.substr(0, at), text.substr(at + 1)};
  }
  return {text, ""};
}

std::vector<std::optional<int>> ports_in(std::string_view text) {
  if (text.empty()) return {std::nullopt};
  const bool is_list = text.starts_with('[') && text.ends_with(']');
  std::vector<std::optional<int>> ports;
  const auto add = [&](std::string_view number) {
    const std::int64_t port = parse_integer(number).value_or(0);
    if (port < 1 || port > UINT16_MAX || ports.size() > UINT16_MAX)
      throw std::invalid_argument("has a port that is not from 1 to 65535");
    ports.emplace_back(static_cast<int>(port));
  };
  if (!is_list) {
    add(text);
    return ports;
  }
  for (const std::string& item : split(text.substr(1, text.size() - 2), ",")) {
    const HostRange range(item);
    for (std::int64_t i = 0; i < range.size(); ++i) add(range.at(i));
  }
  return ports;
}

// Empty unless the text is an IPv6 address, with or without brackets.
std::string_view ipv6_address_in(std::string_view text) {
  if (text.starts_with('[')) text = cut(text.substr(1), ']').first;
  return is_ipv6_address(text) ? text : std::string_view();
}

// Splits at the commas and semicolons that are not inside brackets.
Strings items_of(std::string_view line) {
  std::string text(line);
  bool in_brackets = false;
  for (char& c : text) {
    if (c == '[' || c == ']') in_brackets = c == '[';
    if ((c == ',' || c == ';') && !in_brackets) c = '\n';
  }
  return split(text, "\n");
}

// In MPI's and Ansible's files, settings such as slots=8 follow the name.
std::string_view without_settings(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == text.npos) return text;
  const std::size_t space = text.find_last_of(" \t", equals);
  return space == text.npos ? std::string_view() : text.substr(0, space);
}

class HostListReader {
 public:
  // A list on one line has no heading.
  HostListReader(std::size_t most, bool may_have_heading) : most_(most), may_have_heading_(may_have_heading) {}

  void take_line(std::string_view whole) {
    const std::string_view line = trim(cut(whole, '#').first);
    if (line.starts_with("```")) return;
    if (column_ && !column_->is_only_column()) {
      // An empty first cell counts, so the row is not trimmed.
      if (!trim(whole).starts_with('#')) take_items(items_of(column_->cell_of(whole)));
    } else if (line.starts_with('[') && ipv6_address_in(line).empty()) {
      in_group_settings_ = contains(line, ":vars]") || contains(line, ":children]");
    } else if (!in_group_settings_ && !line.starts_with("; ") && !take_heading(cut(whole, '#').first)) {
      // A quoted setting may hold commas.
      const bool quotes_a_setting = contains(line, "=\"") || contains(line, "='");
      const Strings items = items_of(quotes_a_setting ? without_settings(line) : line);
      if (!contains(line, "=")) headless_table_.take_row(items);
      take_items(items);
    }
  }

  std::vector<HostEntry> finish() {
    if (hosts_.empty()) throw std::invalid_argument("names no host");
    if (headless_table_.seen())
      throw std::invalid_argument(
          "looks like a table; add a heading with 'host' above the names, or put one on each line");
    return std::move(hosts_);
  }

 private:
  bool take_heading(std::string_view line) {
    if (column_ && !trim(line).empty() && column_->cell_of(line).empty()) return true;
    if (!may_have_heading_ || contains(line, "=")) return false;
    const auto column = HostColumn::under_heading(line);
    if (!column) return false;
    column_ = column;
    return true;
  }

  void take_items(const Strings& items) {
    for (const std::string& item : items) take_item(item);
  }

  void take_item(const std::string& item) {
    const Strings parts = split(without_settings(item), " \t\"");
    if (parts.empty()) return;
    try {
      if (parts.size() > 1)
        throw std::invalid_argument("is not one host; separate hosts by commas or lines, and start a title with #");
      const auto [name, ports] = split_ports(parts[0]);
      const std::string_view address = ipv6_address_in(name);
      for (const std::optional<int> port : ports_in(ports)) {
        if (address.empty()) {
          expand("", name, port);
        } else {
          add({std::string(address), port});
        }
      }
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(say("'{}' {}", item.substr(0, 60), error.what()));
    }
  }

  void expand(const std::string& done, std::string_view rest, std::optional<int> port) {
    if (!contains(rest, "[") || done.size() > longest_host_name) {
      const std::string name = done + std::string(rest);
      if (!is_host_name(name)) throw std::invalid_argument("is not a host name");
      add({name, port});
      return;
    }
    const auto [prefix, after] = cut(rest, '[');
    const auto [inside, suffix] = cut(after, ']');
    const Strings ranges = split(inside, ",");
    if (!contains(after, "]") || ranges.empty()) throw std::invalid_argument("has a bracket without a range");
    for (const std::string& text : ranges) {
      const HostRange range(text);
      for (std::int64_t i = 0; i < range.size(); ++i) expand(say("{}{}{}", done, prefix, range.at(i)), suffix, port);
    }
  }

  void add(HostEntry entry) {
    if (hosts_.size() >= most_) throw std::invalid_argument(say("takes the list past the limit of {} hosts", most_));
    name_bytes_ += std::ssize(entry.name);
    if (name_bytes_ > limits::host_list)
      throw std::invalid_argument(say("takes the list past the limit of {} of names", size_text(limits::host_list)));
    if (may_have_heading_ && !numbers_in(entry.name).empty()) may_have_heading_ = false;
    hosts_.push_back(std::move(entry));
  }

  std::size_t most_;
  bool may_have_heading_;  // until a name with a number has come
  std::optional<HostColumn> column_;
  HeadlessTable headless_table_;
  std::vector<HostEntry> hosts_;
  std::int64_t name_bytes_ = 0;
  bool in_group_settings_ = false;  // under Ansible's [group:vars] or [group:children], which name no host
};

}  // namespace

bool is_host_name(std::string_view name) {
  return !name.empty() && name.size() <= longest_host_name && std::ranges::all_of(name, is_host_character);
}

std::vector<HostEntry> parse_host_entries(std::string_view text, std::size_t most) {
  const std::string typed = as_typed(without_escapes(text));
  std::string_view unread = typed;
  HostListReader reader(most, contains(typed, "\n"));
  const int title_lines = lines_above_table(typed);
  for (int number = 1; !unread.empty(); ++number) {
    const auto [line, rest] = cut(unread, '\n');
    unread = rest;
    if (number <= title_lines) continue;
    try {
      reader.take_line(line);
    } catch (const std::invalid_argument& error) {
      throw std::invalid_argument(say("line {}: {}", number, error.what()));
    }
  }
  return reader.finish();
}

Strings parse_host_list(std::string_view text, std::size_t most) {
  return collect(parse_host_entries(text, most), [](const HostEntry& entry) { return entry.name; });
}

}  // namespace gdr
