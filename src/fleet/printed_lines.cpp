#include "fleet/printed_lines.hpp"

#include "fleet/launchers.hpp"
#include "fleet/saved_report.hpp"
#include "gdr/base/quoting.hpp"

namespace gdr {
namespace {

struct ContainerRecord {
  std::string stream;
  std::string text;
  bool ends_line = true;
};

// The length of a leading "2026-12-25T12:00:00.123456789Z ", or 0.
std::size_t leading_timestamp_length(std::string_view text) {
  constexpr std::size_t longest = 36;
  constexpr std::size_t date_length = 10;
  const std::size_t end = text.substr(0, longest).find_first_not_of("0123456789-+:.TZ");
  const bool is_timestamp = end != text.npos && end > date_length && text[date_length] == 'T' && text[end] == ' ';
  return is_timestamp ? end + 1 : 0;
}

// "TIME stdout P text". F in place of P marks the last record of a line.
std::optional<ContainerRecord> cri_record(std::string_view line) {
  const std::size_t time_length = leading_timestamp_length(line);
  if (time_length == 0) return std::nullopt;
  const auto [stream, rest] = cut(line.substr(time_length), ' ');
  const auto [tag, text] = cut(rest, ' ');
  if (!is_one_of(stream, {"stdout", "stderr"}) || !is_one_of(tag, {"P", "F"})) return std::nullopt;
  return ContainerRecord{std::string(stream), std::string(text), tag == "F"};
}

// {"log":"text\n","stream":"stdout","time":"..."}. Only the last record of a line has the newline.
std::optional<ContainerRecord> docker_record(std::string_view line) {
  if (!line.starts_with("{\"log\":")) return std::nullopt;
  const SavedJson json = SavedJson::parse(line, nullptr, /*allow_exceptions=*/false);
  if (!member(json, "log").is_string() || !member(json, "stream").is_string()) return std::nullopt;
  ContainerRecord record{text_of(json, "stream"), text_of(json, "log")};
  record.ends_line = record.text.ends_with('\n');
  if (record.ends_line) record.text.pop_back();
  return record;
}

std::string_view without_sudo_prompt(std::string_view text) {
  if (!text.starts_with("[sudo")) return text;
  return trim(cut(cut(text, ']').second, ':').second);
}

}  // namespace

void PrintedLines::add(std::string_view line) {
  const std::string_view label = line.substr(0, label_length(line));
  const std::string_view text = line.substr(label.size());
  const auto record = text.starts_with('{') ? docker_record(text) : cri_record(text);
  if (!record) {
    hand_over(line);
    return;
  }
  const auto joined = unfinished_.try_emplace(say("{}{}", label, record->stream), label).first;
  joined->second += record->text;
  unfinished_bytes_ += std::ssize(line);
  if (record->ends_line) {
    hand_over(joined->second);
    unfinished_.erase(joined);
  }
  if (unfinished_.empty() || unfinished_bytes_ > limits::capture) finish();
}

void PrintedLines::finish() {
  for (const auto& [stream, line] : unfinished_) hand_over(line);
  unfinished_.clear();
  unfinished_bytes_ = 0;
}

void PrintedLines::hand_over(std::string_view line) const {
  if (line.ends_with('\r')) line.remove_suffix(1);
  const std::string colourless = without_escapes(line);
  const std::string_view plain = without_sudo_prompt(colourless);
  const std::string_view label = plain.substr(0, label_length(plain));
  std::string_view text = without_sudo_prompt(plain.substr(label.size()));
  text.remove_prefix(leading_timestamp_length(text));
  if (label.size() + text.size() == plain.size()) {
    take_(plain);
  } else {
    take_(say("{}{}", label, text));
  }
}

}  // namespace gdr
