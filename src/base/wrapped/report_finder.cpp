#include "base/wrapped/report_finder.hpp"

#include <algorithm>
#include <utility>

#include "base/quoting.hpp"

namespace gdr {
namespace {

constexpr std::size_t most_open_objects = 10'000;
constexpr std::size_t longest_label = 256;

// Where an object starts on this line: at its head, in an array's line, or behind any text if it is plainly a report.
std::size_t object_start(std::string_view text) {
  const std::size_t head = text.find_first_not_of(" \t[],");
  if (head != text.npos && text[head] == '{') {
    const std::string_view inside = trim(text.substr(head + 1));
    if (inside.empty() || inside.starts_with('"')) return head;
  }
  return text.find(report_start);
}

bool continues_pretty_json(std::string_view line) {
  const std::string_view text = trim(line);
  const std::string_view word = cut(text, ',').first;
  const bool is_number = word.find_first_not_of("-0123456789.e") == word.npos;
  return is_number || contains("\"{}[]", text.substr(0, 1)) || word == "null" || word == "true" || word == "false";
}

// `ansible -o` writes the line breaks of a pretty report as \r and \n.
std::string without_escaped_newlines(std::string_view text) {
  std::string plain = replace_all(std::string(text), "\\r\\n", "\\n");
  plain = replace_all(std::move(plain), "\\n  ", " ");
  return replace_all(std::move(plain), "\\n}", "}");
}

}  // namespace

void ReportFinder::feed(std::string_view piece) {
  while (!piece.empty()) {
    const bool line_ends = contains(piece, "\n");
    const auto [text, rest] = cut(piece, '\n');
    pending_.append(text);
    piece = rest;
    if (!line_ends && std::ssize(pending_) < MiB) return;
    if (line_ends && pending_.ends_with('\r')) pending_.pop_back();
    if (!mid_line_) {
      printed_.add(without_bom(pending_));
    } else if (!discarding_line_) {
      take_text(without_escapes(pending_));
    }
    pending_.clear();
    mid_line_ = !line_ends;
    if (mid_line_) continue;
    ++line_;
    discarding_line_ = false;
    if (block_ends_with_line_) end_block();
  }
}

void ReportFinder::finish() {
  feed("\n");
  printed_.finish();
  for (const auto& [label, open] : open_) listener_.broken(open.text.text(), "is cut off", open.origin);
  open_.clear();
}

void ReportFinder::take_line(std::string_view line) {
  const bool was_after_rule = std::exchange(after_rule_, false);
  const auto [first_word, rest] = cut(line, ' ');
  if (is_block_rule(line)) {
    after_rule_ = !std::exchange(in_block_heading_, false);
  } else if (was_after_rule && !line.empty() && (rest.empty() || rest.starts_with('('))) {
    in_block_heading_ = true;
    take_launcher_line({.hosts = first_word, .output_follows = true});
  } else if (is_playbook_heading(line)) {
    in_playbook_ = !line.starts_with("PLAY RECAP");
    end_block();
  } else if (const auto launcher = parse_launcher_line(line)) {
    take_launcher_line(*launcher);
  } else {
    take_output_line(line);
  }
}

void ReportFinder::take_launcher_line(const LauncherLine& line) {
  const bool pretty_on_one_line = line.newlines_escaped && trim(line.text).starts_with("{\\");
  const std::string text = pretty_on_one_line ? without_escaped_newlines(line.text) : std::string(line.text);
  const bool has_object = object_start(text) != text.npos;
  listener_.named(line.hosts, has_object ? "" : text);
  if (!has_object && !line.output_follows) return;
  label_.clear();
  if (open_.contains(label_)) abandon("is cut off");
  end_block();
  block_hosts_ = line.hosts;
  block_ends_with_line_ = !line.output_follows;
  take_text(text);
}

void ReportFinder::take_output_line(std::string_view line) {
  // Ansible's YAML puts the output in single quotes, doubles those inside, and folds long lines at spaces.
  if (!block_hosts_.empty() && trim(line).starts_with("stdout: '{")) in_yaml_quotes_ = true;
  if (in_yaml_quotes_) {
    label_.clear();
    take_text(replace_all(std::string(trim(line)), "''", "'") + " ");
    return;
  }
  const std::string_view text = strip_labels(line);
  if (const auto open = open_.find(label_); open != open_.end()) {
    const bool pretty = open->second.pretty;
    const bool starts_afresh = text.starts_with(report_start) || (pretty && text.starts_with('{') && trim(text) == "{");
    const bool may_continue = pretty || !label_.empty() || !trim(text).starts_with('{');
    if (starts_afresh || !may_continue) {
      abandon("is cut off");
    } else if (pretty && !continues_pretty_json(text)) {
      return;
    }
  } else if (object_start(text) == text.npos) {
    if (!block_hosts_.empty()) {
      listener_.named(block_hosts_, line);
    } else if (!label_.empty() && !in_playbook_) {
      listener_.labelled(label_, line.substr(label_length(line)));
    }
  }
  take_text(text);
}

std::string_view ReportFinder::strip_labels(std::string_view line) {
  label_.clear();
  // Behind the label of an unfinished object, the rest is JSON even where it looks like one more label.
  while (label_.empty() || (!open_.contains(label_) && label_.size() <= longest_label)) {
    const std::size_t length = label_length(line);
    if (length == 0) break;
    label_ += trim(line.substr(0, length));
    line.remove_prefix(length);
  }
  return line;
}

void ReportFinder::take_text(std::string_view text) {
  while (!text.empty()) {
    auto open = open_.find(label_);
    if (open == open_.end()) {
      const std::size_t start = object_start(text);
      if (start == text.npos) return;
      const Origin origin{block_hosts_.empty() ? std::string(host_in_label(label_)) : block_hosts_, line_};
      if (open_.size() >= most_open_objects) {
        listener_.broken("", say("follows more than {} unfinished reports", most_open_objects), origin);
        return;
      }
      text.remove_prefix(start);
      open = open_.emplace(label_, OpenObject{ObjectText(detail_), origin, trim(text) == "{"}).first;
    }
    try {
      text.remove_prefix(open->second.text.extend(text));
    } catch (const std::invalid_argument& error) {
      discarding_line_ = true;
      abandon(error.what());
      return;
    }
    if (!open->second.text.complete()) return;
    listener_.found(open->second.text.text(), open->second.origin);
    open_.erase(open);
    end_block();
  }
}

void ReportFinder::end_block() {
  block_hosts_.clear();
  block_ends_with_line_ = false;
  in_yaml_quotes_ = false;
}

void ReportFinder::abandon(const std::string& why) {
  const auto open = open_.find(label_);
  listener_.broken(open->second.text.text(), why, open->second.origin);
  open_.erase(open);
}

}  // namespace gdr
