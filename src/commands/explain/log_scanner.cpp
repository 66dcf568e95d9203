// Cuts a log into messages, and hands those that a rule fits to the tally.
#include <algorithm>
#include <string_view>
#include <utility>
#include <vector>

#include "base/launchers.hpp"
#include "base/sizes.hpp"
#include "base/wrapped/printed_lines.hpp"
#include "commands/explain/hosts.hpp"
#include "commands/explain/tally.hpp"

namespace gdr {
namespace {

// No message is longer than this on either side of its keyword, however long its line is.
constexpr std::size_t message_reach = 2 * KiB;
constexpr std::size_t longest_pending_line = 128 * KiB;
constexpr std::size_t longest_split_line = 4 * MiB;

// The word before the last " [", as in "node01:42:43 [0] " from NCCL and "[1.5] [node01:42 :0] " from UCX. Where the
// text has none, its end.
std::size_t start_of_prefix(std::string_view text) {
  const std::size_t bracket = text.rfind(" [");
  if (bracket == text.npos || bracket == 0) return text.size();
  return text.rfind(' ', bracket - 1) + 1;
}

constexpr std::string_view xid_label = "NVRM: Xid";

// A message has one label.
bool starts_with_label(std::string_view text) {
  return text.starts_with("NCCL INFO ") || text.starts_with("NCCL WARN ") || text.starts_with("UCX  ") ||
         text.starts_with(xid_label);
}

// Where further messages start in a line whose newlines were lost, or that several processes wrote at once. In order.
std::vector<std::size_t> later_message_starts(std::string_view line) {
  std::vector<std::size_t> starts;
  std::size_t last_label = line.npos;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const bool may_be_label = line[at] == 'N' || line[at] == 'U';
    if (!may_be_label || !starts_with_label(line.substr(at))) continue;
    const std::size_t previous = std::exchange(last_label, at);
    if (previous == line.npos) continue;
    const std::string_view between = line.substr(previous, at - previous);
    starts.push_back(line.substr(at).starts_with(xid_label) ? at : previous + start_of_prefix(between));
  }
  return starts;
}

}  // namespace

LogScanner::LogScanner() : tally_(std::make_unique<MessageTally>()) {}
LogScanner::~LogScanner() = default;

void LogScanner::start_file(const std::string& name) {
  end_file();
  file_ = name;
  line_ = 1;
}

void LogScanner::feed(std::string_view piece) {
  const std::size_t first_end = piece.find('\n');
  if (first_end != piece.npos) {
    const std::size_t last_end = piece.rfind('\n');
    pending_.append(piece.substr(0, first_end + 1));
    scan_whole_lines(pending_);
    pending_.clear();
    scan_whole_lines(piece.substr(first_end + 1, last_end - first_end));
    piece.remove_prefix(last_end + 1);
  }
  pending_.append(piece);
  if (pending_.size() >= longest_pending_line) scan_unfinished_line();
}

Explanation LogScanner::finish() {
  end_file();
  return tally_->explain();
}

void LogScanner::end_file() {
  feed("\n");
  scan_split_line(split_stdout_);
  scan_split_line(split_stderr_);
}

// Each line of the text ends in a newline.
void LogScanner::scan_whole_lines(std::string_view text) {
  const bool any_wrapped = needs_unwrapping(text);
  while (!text.empty()) {
    std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(line.size() + 1);
    if (line_ == 1) line = without_bom(line);
    if (const std::optional<ContainerRecord> record = container_record_in(line)) {
      add_record(*record);
    } else if (any_wrapped && needs_unwrapping(line)) {
      scan_line(as_printed(line));
    } else {
      scan_line(line);
    }
    prefix_host_.clear();
    ++line_;
  }
}

void LogScanner::add_record(const ContainerRecord& record) {
  SplitLine& line = record.from_stderr ? split_stderr_ : split_stdout_;
  if (line.text.empty()) line.number = line_;
  line.text += record.text;
  if (record.ends_line || line.text.size() >= longest_split_line) scan_split_line(line);
}

void LogScanner::scan_split_line(SplitLine& line) {
  const std::int64_t current = std::exchange(line_, line.number);
  if (needs_unwrapping(line.text)) line.text = as_printed(line.text);
  scan_line(line.text);
  line.text.clear();
  prefix_host_.clear();
  line_ = current;
}

// Scans all but the last stretch, which is kept with as much before it as a message can reach back.
void LogScanner::scan_unfinished_line() {
  pending_ = as_printed(pending_);
  if (const auto last_end = pending_.rfind('\r'); last_end != pending_.npos) {
    scan_line(std::string_view(pending_).substr(0, last_end));
    pending_.erase(0, last_end + 1);
  }
  if (pending_.size() <= 2 * message_reach) return;
  scan_message(pending_, already_scanned_, pending_.size() - message_reach);
  pending_.erase(0, pending_.size() - 2 * message_reach);
  already_scanned_ = message_reach;
}

// A carriage return ends a message too: progress bars share their line with others.
void LogScanner::scan_line(std::string_view line) {
  while (!line.empty()) {
    const auto [message, rest] = cut(line, '\r');
    if (!rest.empty() && prefix_host_.empty()) prefix_host_ = host_in_prefix(message);
    scan_message(message, already_scanned_, message.size());
    already_scanned_ = 0;
    line = rest;
  }
  already_scanned_ = 0;
}

// Looks for keywords from `first` up to `last`. A text of ordinary length is one stretch.
void LogScanner::scan_message(std::string_view text, std::size_t first, std::size_t last) {
  constexpr std::size_t stretch = 2 * message_reach;
  for (std::size_t start = first; start < last; start += stretch) {
    const std::size_t before = std::min(start, message_reach);
    const std::size_t length = std::min(stretch, last - start);
    const std::string_view window = text.substr(start - before, before + length + message_reach);
    scan_window(window, before, before + length);
  }
}

// Most windows fit no rule, so only one that does is searched for the starts of further messages.
void LogScanner::scan_window(std::string_view window, std::size_t first, std::size_t last) {
  const std::optional<LogMessage> whole = recognise_between(window, first, last);
  if (!whole) return;
  std::vector<std::size_t> ends = later_message_starts(window);
  if (ends.empty()) {
    count(*whole, window);
    return;
  }
  if (prefix_host_.empty()) prefix_host_ = host_in_prefix(window);
  ends.push_back(window.size());
  std::size_t start = 0;
  for (const std::size_t end : ends) {
    const std::string_view text = window.substr(start, end - start);
    const auto message = recognise_between(text, first - std::min(first, start), last - std::min(last, start));
    if (message) count(*message, text);
    start = end;
  }
}

void LogScanner::count(const LogMessage& message, std::string_view text) {
  LineOrigin origin = origin_of(text);
  if (origin.host.empty()) origin.host = prefix_host_;
  tally_->add(message, {origin, text, file_, line_});
}

}  // namespace gdr
