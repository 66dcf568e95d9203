// Cuts a log into messages, and hands those that a rule fits to the tally.
#include "explain/hosts.hpp"
#include "explain/plain_text.hpp"
#include "explain/tally.hpp"
#include "gdr/base/sizes.hpp"

namespace gdr {
namespace {

// No message is longer than this on either side of its keyword, however long its line is.
constexpr std::size_t message_reach = 2 * KiB;
constexpr std::size_t longest_pending_line = 128 * KiB;

}  // namespace

LogScanner::LogScanner() : tally_(std::make_unique<MessageTally>()) {}
LogScanner::~LogScanner() = default;

void LogScanner::start_file(const std::string& name) {
  feed("\n");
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
  feed("\n");
  return tally_->explain();
}

// Each line of the text ends in a newline.
void LogScanner::scan_whole_lines(std::string_view text) {
  const bool any_wrapped = needs_unwrapping(text);
  while (!text.empty()) {
    const std::string_view line = text.substr(0, text.find('\n'));
    text.remove_prefix(line.size() + 1);
    if (any_wrapped && needs_unwrapping(line)) {
      scan_line(as_printed(line));
    } else {
      scan_line(line);
    }
    prefix_host_.clear();
    ++line_;
  }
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

// Looks for keywords from `first` up to `last`. A text of ordinary length is one stretch, and gives one message at
// most.
void LogScanner::scan_message(std::string_view text, std::size_t first, std::size_t last) {
  constexpr std::size_t stretch = 2 * message_reach;
  for (std::size_t start = first; start < last; start += stretch) {
    const std::size_t before = std::min(start, message_reach);
    const std::size_t length = std::min(stretch, last - start);
    const std::string_view window = text.substr(start - before, before + length + message_reach);
    const std::optional<LogMessage> message = recognise_between(window, before, before + length);
    if (!message) continue;
    const std::string_view host = host_in(window);
    tally_->add(*message, {.text = window, .host = host.empty() ? prefix_host_ : host, .file = file_, .number = line_});
  }
}

}  // namespace gdr
