#include "fleet/report_finder.hpp"
#include "gdr/base/phrases.hpp"
#include "gdr/base/quoting.hpp"
#include "gdr/base/sizes.hpp"

#include <algorithm>

namespace gdr {
namespace {

constexpr std::size_t most_open = 10'000;
constexpr std::string_view report_start = "{\"schema\"";

// "node01: ", " 12: " or "[pod/x/y] "; returns its length, or 0.
std::size_t label_length(std::string_view line) {
  const std::size_t start = std::min(line.find_first_not_of(' '), line.size());
  const bool bracketed = line.substr(start).starts_with('[');
  const auto is_label = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains("._-@/", {&c, 1});
  };
  const std::size_t first = start + (bracketed ? 1 : 0);
  const auto end = static_cast<std::size_t>(std::ranges::find_if_not(line.substr(first), is_label) - line.begin());
  if (end == first || end == line.size() || line[end] != (bracketed ? ']' : ':')) return 0;
  if (end + 1 == line.size()) return end + 1;
  return line[end + 1] == ' ' ? end + 2 : line.substr(end + 1).starts_with(report_start) ? end + 1 : 0;
}

// Where an object starts on this line: at its head, in an array's line, or behind any text if it is plainly a report.
std::size_t object_start(std::string_view text) {
  const auto head = text.find_first_not_of(" \t[],");
  const bool opens = head != text.npos && text[head] == '{' &&
                     (trim(text.substr(head + 1)).empty() || trim(text.substr(head + 1)).starts_with('"'));
  return opens ? head : text.find(report_start);
}

bool continues_pretty_json(std::string_view text) {
  text = trim(text);
  const std::string_view word = cut(text, ',').first;
  return text.empty() || contains("\"{}[]", text.substr(0, 1)) ||
         word.find_first_not_of("-0123456789.e") == word.npos || word == "null" || word == "true" || word == "false";
}

bool ends_with_unneeded_key(std::string_view text) {
  text = trim(text);
  return text.ends_with("\"pairs\":") || text.ends_with("\"checks\":");
}

}  // namespace

void ReportFinder::feed(std::string_view piece) {
  while (!piece.empty()) {
    const auto newline = piece.find('\n');
    pending_.append(piece.substr(0, newline));
    piece.remove_prefix(newline == piece.npos ? piece.size() : newline + 1);
    if (newline == piece.npos && std::ssize(pending_) < MiB) return;
    if (newline != piece.npos && pending_.ends_with('\r')) pending_.pop_back();
    if (contains(pending_, "\x1b")) pending_ = without_escapes(pending_);
    if (!mid_line_) {
      take_line(without_bom(pending_));
    } else if (!discarding_) {
      take_text(pending_);
    }
    pending_.clear();
    mid_line_ = newline == piece.npos;
    if (!mid_line_) ++line_, discarding_ = false;
  }
}

void ReportFinder::take_line(std::string_view line) {
  label_.clear();
  for (std::size_t length = label_length(line); length > 0;
       length = open_.contains(label_) || label_.size() > 256 ? 0 : label_length(line)) {
    label_ += trim(line.substr(0, length));
    line.remove_prefix(length);
  }
  if (const auto open = open_.find(label_); open != open_.end()) {
    const bool fresh =
        line.starts_with(report_start) || (open->second.pretty && trim(line) == "{" && line.starts_with('{'));
    const bool may_continue = open->second.pretty || !label_.empty() || !trim(line).starts_with('{');
    if (fresh || !may_continue) {
      abandon("is cut off");
    } else if (open->second.pretty && !continues_pretty_json(line)) {
      return;
    }
  }
  take_text(line);
}

void ReportFinder::take_text(std::string_view text) {
  while (!text.empty()) {
    auto open = open_.find(label_);
    if (open == open_.end()) {
      const auto start = object_start(text);
      if (start == text.npos) return;
      if (open_.size() >= most_open) return broken_(say("has more than {} unfinished reports", most_open), line_);
      text.remove_prefix(start);
      open = open_.emplace(label_, Open{.line = line_, .pretty = trim(text) == "{"}).first;
    }
    try {
      text.remove_prefix(extend(open->second, text));
    } catch (const std::invalid_argument& error) {
      discarding_ = true;
      return abandon(error.what());
    }
    if (open->second.shape.depth() > 0) return;
    found_(open->second.text, label_, open->second.line);
    open_.erase(open);
  }
}

std::size_t ReportFinder::extend(Open& open, std::string_view text) {
  std::size_t kept_from = 0, used = 0;
  JsonShape shape = open.shape;
  while (used < text.size()) {
    const int before = shape.depth();
    shape.step(text[used++]);
    if (shape.depth() == before) continue;
    if (before == 1 && !open.skipping) {
      open.text.append(text.substr(kept_from, used - 1 - kept_from));
      open.skipping = shape.depth() == 2 && ends_with_unneeded_key(open.text);
      open.text += text[used - 1];
      kept_from = used;
    } else if (shape.depth() == 1 && open.skipping) {
      open.skipping = false;
      kept_from = used - 1;
    }
    if (shape.depth() == 0) break;
  }
  open.shape = shape;
  if (!open.skipping) open.text.append(text.substr(kept_from, used - kept_from));
  open.size += static_cast<std::int64_t>(used);
  if (open.size > limits::report)
    throw std::invalid_argument(say("is larger than the limit of {}", size_text(limits::report)));
  return used;
}

void ReportFinder::abandon(const std::string& why) {
  const auto open = open_.find(label_);
  broken_(why, open->second.line);
  open_.erase(open);
}

void ReportFinder::finish() {
  feed("\n");
  for (const auto& [label, open] : open_) broken_("is cut off", open.line);
  open_.clear();
}

}  // namespace gdr
