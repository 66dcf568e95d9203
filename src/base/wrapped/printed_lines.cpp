#include "base/wrapped/printed_lines.hpp"

#include <nlohmann/json.hpp>

#include "base/launchers.hpp"
#include "base/quoting.hpp"
#include "base/wrapped/object_text.hpp"

namespace gdr {
namespace {

// The length of a leading "2026-12-25T12:00:00.123456789Z ", or 0.
std::size_t leading_timestamp_length(std::string_view text) {
  constexpr std::size_t longest = 36;
  constexpr std::size_t date_length = 10;
  const std::size_t end = text.substr(0, longest).find_first_not_of("0123456789-+:.TZ");
  const bool is_timestamp = end != text.npos && end > date_length && text[date_length] == 'T' && text[end] == ' ';
  return is_timestamp ? end + 1 : 0;
}

// Docker keeps the text as a JSON string, with its newline.
std::string text_of_record(const ContainerRecord& record, bool is_dockers) {
  if (!is_dockers) return std::string(record.text);
  const auto text = parse_saved_json(say("\"{}\"", record.text));
  return text.is_string() ? text.get<std::string>() : "";
}

std::string_view without_sudo_prompt(std::string_view text) {
  if (!text.starts_with("[sudo")) return text;
  return trim(cut(cut(text, ']').second, ':').second);
}

}  // namespace

void PrintedLines::add(std::string_view line) {
  const std::string_view label = line.substr(0, label_length(line));
  const std::string_view text = line.substr(label.size());
  const auto record = container_record_in(text);
  if (!record) {
    hand_over(line);
    return;
  }
  const auto joined = unfinished_.try_emplace(say("{}{}", label, record->from_stderr), label).first;
  joined->second += text_of_record(*record, text.starts_with('{'));
  unfinished_bytes_ += std::ssize(line);
  if (record->ends_line) {
    if (joined->second.ends_with('\n')) joined->second.pop_back();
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
