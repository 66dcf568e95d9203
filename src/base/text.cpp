#include "gdr/text.hpp"

#include <algorithm>
#include <charconv>
#include <ctime>
#include <map>

namespace gdr {
namespace {

constexpr std::string_view digits = "0123456789";

std::string_view take_while(std::string_view& text, bool digit) {
  const auto part = text.substr(0, digit ? text.find_first_not_of(digits) : text.find_first_of(digits));
  text.remove_prefix(part.size());
  return part;
}

}  // namespace

std::string_view trim(std::string_view text) {
  constexpr std::string_view blanks = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string_view without_bom(std::string_view text) { return text.starts_with("\xEF\xBB\xBF") ? text.substr(3) : text; }

std::string_view base_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return result;
}

std::string upper(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = c >= 'a' && c <= 'z' ? static_cast<char>(c - 'a' + 'A') : c;
  return result;
}

std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  if (from.empty() || !contains(text, from)) return text;
  std::string result;
  std::size_t done = 0;
  for (auto at = text.find(from); at != text.npos; at = text.find(from, done)) {
    result.append(text, done, at - done).append(to);
    done = at + from.size();
  }
  return result.append(text, done);
}

std::string as_typed(std::string_view text) {
  return replace_all(replace_all(replace_all(std::string(text), "\r\n", "\n"), "\r", "\n"), no_break_space, " ");
}

Strings split(std::string_view text, std::string_view separators) {
  Strings pieces;
  while (!text.empty()) {
    const auto end = std::min(text.find_first_of(separators), text.size());
    if (end > 0) pieces.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return pieces;
}

std::string join(const Strings& items, std::string_view separator) {
  std::string result;
  for (const std::string& item : items) result.append(&item == items.data() ? "" : separator).append(item);
  return result;
}

std::pair<std::string_view, std::string_view> cut(std::string_view text, char separator) {
  const auto at = text.find(separator);
  if (at == text.npos) return {text, text.substr(text.size())};
  return {text.substr(0, at), text.substr(at + 1)};
}

std::optional<std::int64_t> parse_integer(std::string_view text, int base) {
  text = trim(text);
  if (base == 16 && (text.starts_with("0x") || text.starts_with("0X"))) text.remove_prefix(2);
  std::int64_t value = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value, base);
  if (error != std::errc{} || end != text.data() + text.size()) return std::nullopt;
  return value;
}

Version numbers_in(std::string_view text) {
  Version numbers;
  while (take_while(text, false), !text.empty()) numbers.push_back(parse_integer(take_while(text, true)).value_or(0));
  return numbers;
}

bool natural_less(std::string_view left, std::string_view right) {
  for (bool digit = false; !left.empty() || !right.empty(); digit = !digit) {
    const auto a = take_while(left, digit), b = take_while(right, digit);
    if (a != b) return digit && a.size() != b.size() ? a.size() < b.size() : a < b;
  }
  return false;
}

std::string counted(std::size_t count, std::string_view noun) {
  return say("{} {}{}", count, noun, count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

std::string size_text(std::int64_t bytes) {
  for (const auto& [unit, name] : {std::pair{GiB, "GiB"}, {MiB, "MiB"}, {KiB, "KiB"}}) {
    if (bytes >= unit) return say("{:.4g} {}", static_cast<double>(bytes) / static_cast<double>(unit), name);
  }
  return say("{} bytes", bytes);
}

std::string some_of(const Strings& items, std::size_t most) {
  if (items.size() <= most + 1) return join(items, ", ");
  const Strings first(items.begin(), items.begin() + static_cast<std::ptrdiff_t>(most));
  return say("{} and {} more", join(first, ", "), items.size() - most);
}

std::string tally(const Strings& items) {
  std::map<std::string, int> counts;
  for (const std::string& item : items) ++counts[item];
  Strings parts;
  for (const auto& [item, count] : counts) parts.push_back(say("{} x {}", count, item));
  return join(parts, ", ");
}

Strings wrap(std::string_view text, std::size_t width) {
  Strings lines;
  for (const std::string& word : words(text)) {
    if (lines.empty() || lines.back().size() + 1 + word.size() > width) {
      lines.push_back(word);
    } else {
      lines.back().append(" ").append(word);
    }
  }
  return lines;
}

std::string format_time(std::int64_t seconds) {
  const std::time_t time = seconds;
  std::tm parts{};
  std::string text(32, '\0');
  text.resize(gmtime_r(&time, &parts) ? std::strftime(text.data(), text.size(), "%FT%TZ", &parts) : 0);
  return text;
}

std::optional<std::int64_t> parse_time(std::string_view text) {
  const std::string terminated = replace_all(upper(text), "T", " ");
  std::tm parts{};
  const char* end = strptime(terminated.c_str(), "%F %T%z", &parts);
  if (end != terminated.c_str() + terminated.size()) return std::nullopt;
  const std::int64_t offset = parts.tm_gmtoff;
  return timegm(&parts) - offset;
}

}  // namespace gdr
