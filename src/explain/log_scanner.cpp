#include "explain/keyword_index.hpp"
#include "explain/rules.hpp"
#include "gdr/base/quoting.hpp"
#include "gdr/base/sizes.hpp"

namespace gdr {
namespace {

// No message is longer than this on either side of its keyword, however long its line is.
constexpr std::size_t reach = 2 * KiB, block_size = 128 * KiB, most_hosts = 10'000;

std::string_view keyword_of(const Rule& rule) { return cut(rule.pattern, '*').first; }

const std::vector<std::vector<std::size_t>>& rules_by_keyword() {
  static const auto table = collect(log_keywords(), [](const std::string& keyword) {
    std::vector<std::size_t> numbers;
    for (std::size_t i = 0; i < rules().size(); ++i) {
      if (keyword_of(rules()[i]) == keyword) numbers.push_back(i);
    }
    return numbers;
  });
  return table;
}

// Returns the line from the keyword on. A phrase that ends in a digit does not fit the start of a longer number.
std::optional<std::string_view> fit(std::string_view pattern, std::string_view line) {
  const auto is_digit = [](char c) { return c >= '0' && c <= '9'; };
  std::optional<std::string_view> from_keyword;
  while (!pattern.empty()) {
    const auto [phrase, rest] = cut(pattern, '*');
    const auto at = line.find(phrase);
    if (at == line.npos) return std::nullopt;
    if (!from_keyword) from_keyword = line.substr(at);
    line.remove_prefix(at + phrase.size());
    if (is_digit(phrase.back()) && !line.empty() && is_digit(line[0])) return std::nullopt;
    pattern = rest;
  }
  return from_keyword;
}

// A carriage return ends a message too: progress bars share their line with others.
std::string_view message_around(std::string_view text, std::size_t position) {
  const auto ends = [](char c) { return c == '\n' || c == '\r'; };
  std::size_t start = position, end = position;
  while (start > 0 && position - start < reach && !ends(text[start - 1])) --start;
  while (end < text.size() && end - position < reach && !ends(text[end])) ++end;
  return text.substr(start, end - start);
}

std::int64_t count_lines(std::string_view text) {
  std::int64_t lines = 0;
  for (auto at = text.find('\n'); at != text.npos; at = text.find('\n', at + 1)) ++lines;
  return lines;
}

std::string excerpt(std::string_view line, std::size_t keyword_at) {
  constexpr std::size_t before = 160, longest = 400;
  return std::string(trim(printable(line.substr(keyword_at - std::min(keyword_at, before), longest))));
}

}  // namespace

const Strings& log_keywords() {
  static const Strings keywords = [] {
    Strings all;
    for (const Rule& rule : rules()) add_once(all, keyword_of(rule));
    return all;
  }();
  return keywords;
}

void LogScanner::feed(std::string_view piece) {
  while (!piece.empty()) {
    const std::string_view part = piece.substr(0, block_size);
    piece.remove_prefix(part.size());
    pending_.append(part);
    if (const auto newline = part.rfind('\n'); newline != part.npos)
      scan(pending_.size() - part.size() + newline + 1, true);
    if (pending_.size() >= block_size) scan(pending_.size(), false);
  }
}

// Of a line that has no end yet, the last stretch is kept for the next round.
void LogScanner::scan(std::size_t end, bool whole_lines) {
  static const KeywordIndex index(log_keywords());
  std::string_view text = std::string_view(pending_).substr(0, end);
  std::string plain;
  if (contains(text, "\x1b") || contains(text, no_break_space)) {
    plain = replace_all(without_escapes(text), no_break_space, " ");
    text = plain;
  }
  const std::size_t stop = whole_lines ? text.size() : text.size() - std::min(text.size(), reach);

  std::string_view message = text.substr(0, 0);
  std::vector<std::size_t> candidates;
  std::size_t counted_to = 0;
  const auto end_of = [&](std::string_view part) {
    return static_cast<std::size_t>(part.data() - text.data()) + part.size();
  };
  index.search(text, [&](std::size_t keyword, std::size_t position) {
    if (position < already_scanned_ || position >= stop) return;
    if (position + log_keywords()[keyword].size() > end_of(message)) {
      match_line(message, line_, candidates);
      message = message_around(text, position);
      line_ += count_lines(text.substr(counted_to, position - counted_to));
      counted_to = position;
    }
    append(candidates, rules_by_keyword()[keyword]);
  });
  match_line(message, line_, candidates);
  line_ += count_lines(text.substr(counted_to));

  already_scanned_ = whole_lines ? 0 : std::min(stop, reach);
  pending_ = whole_lines ? pending_.substr(end) : std::string(text.substr(stop - already_scanned_));
}

void LogScanner::match_line(std::string_view line, std::int64_t number, std::vector<std::size_t>& candidates) {
  if (candidates.empty()) return;
  std::ranges::sort(candidates);
  const std::string lowered = lower(line);
  for (const std::size_t index : candidates) {
    const Rule& rule = rules()[index];
    const auto rest = fit(rule.pattern, lowered);
    if (!rest) continue;
    geforce_ = geforce_ || rule.context == Context::geforce;
    if (rule.context == Context::geforce) continue;
    const Meaning* meaning = rule.call == Call::none ? nullptr : meaning_of(rule.call, *rest);
    const std::string_view host = host_in(line);
    if (!meaning && rule.candidates.empty()) {
      if (rule.context == Context::gdr_in_use && hosts_using_gdr_.size() < most_hosts &&
          !hosts_using_gdr_.contains(host))
        hosts_using_gdr_.emplace(host);
      break;
    }
    const std::string_view hint = meaning ? meaning->hint : rule.hint;
    const auto [entry, first] = matches_.try_emplace({index, hint});
    Match& match = entry->second;
    if (first) {
      match = {.line = number,
               .count = 0,
               .weight = meaning ? meaning->weight : rule.weight,
               .program = std::string(rule.program),
               .text = excerpt(line, lowered.size() - rest->size()),
               .host = std::string(host),
               .hint = std::string(hint),
               .candidates = meaning ? meaning->candidates : rule.candidates};
    }
    ++match.count;
    if (match.hosts.size() < most_hosts && !match.hosts.contains(host)) match.hosts.emplace(host);
    break;
  }
  candidates.clear();
}

Explanation LogScanner::finish() {
  scan(pending_.size(), true);
  Explanation explanation;
  for (auto& [key, match] : matches_) {
    // NCCL reports every far pair, also on a host whose near pairs use GDR.
    if (rules()[key.first].context == Context::gdr_in_use) {
      std::erase_if(match.hosts, [&](const std::string& host) { return hosts_using_gdr_.contains(host); });
      if (match.hosts.empty()) continue;
      if (!match.hosts.contains(match.host)) match.host = *match.hosts.begin();
    }
    match.hosts.erase("");
    if (geforce_)
      std::ranges::stable_partition(match.candidates, [](Code code) { return code == Code::gpu_unsupported; });
    explanation.matches.push_back(std::move(match));
  }
  std::ranges::stable_sort(explanation.matches, {},
                           [](const Match& match) { return std::pair(match.weight, match.line); });
  return explanation;
}

}  // namespace gdr
