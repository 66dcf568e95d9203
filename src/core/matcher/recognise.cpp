#include <algorithm>
#include <map>

#include "core/matcher/keyword_index.hpp"
#include "gdr/log_rule.hpp"

namespace gdr {
namespace {

struct ProgramRule {
  const RuleSet* program;
  const Rule* rule;
};

std::vector<ProgramRule> all_rules() {
  std::vector<ProgramRule> all;
  for (const RuleSet& set : rule_sets()) {
    for (const Rule& rule : set.rules) all.push_back({&set, &rule});
  }
  std::ranges::stable_partition(all, [](const ProgramRule& known) { return !known.rule->only_tells; });
  return all;
}

struct RuleBook {
  RuleBook() {
    std::map<std::string_view, std::vector<std::size_t>> by_keyword;
    for (std::size_t i = 0; i < rules.size(); ++i) by_keyword[cut(rules[i].rule->pattern, '*').first].push_back(i);
    for (auto& [keyword, numbers] : by_keyword) {
      keywords.emplace_back(keyword);
      rules_of_keyword.push_back(std::move(numbers));
    }
  }

  std::vector<ProgramRule> rules = all_rules();
  Strings keywords;
  std::vector<std::vector<std::size_t>> rules_of_keyword;
};

const RuleBook& rule_book() {
  static const RuleBook book;
  return book;
}

bool is_digit_at(std::string_view text, std::size_t at) { return at < text.size() && is_digit(text[at]); }

// Where the phrase first ends in the text. A phrase that ends in a digit does not fit the start of a longer number.
std::size_t end_of_phrase(std::string_view text, std::string_view phrase) {
  const bool ends_in_digit = is_digit_at(phrase, phrase.size() - 1);
  for (std::size_t end = phrase.size(); end <= text.size(); ++end) {
    if (starts_with_phrase(text.substr(end - phrase.size()), phrase) && !(ends_in_digit && is_digit_at(text, end)))
      return end;
  }
  return text.npos;
}

bool fits(std::string_view pattern, std::string_view text) {
  while (!pattern.empty()) {
    const auto [phrase, rest] = cut(pattern, '*');
    const std::size_t end = end_of_phrase(text, phrase);
    if (end == text.npos) return false;
    text.remove_prefix(end);
    pattern = rest;
  }
  return true;
}

// Empty where the rule needs a number and the line has none that it knows.
std::optional<Meaning> meaning_in(const Rule& rule, std::string_view line, std::size_t keyword_at) {
  if (!rule.operation) return rule.meaning;
  const std::optional<int> number = number_in(lower(line), keyword_at, *rule.operation);
  const Meaning* known = meaning_of(*rule.operation, number);
  if (!known || (rule.needs_number && !number)) return std::nullopt;
  Meaning meaning = *known;
  meaning.weight = std::max(meaning.weight, rule.meaning.weight);
  return meaning;
}

}  // namespace

const Strings& message_keywords() { return rule_book().keywords; }

std::optional<LogMessage> recognise_between(std::string_view text, std::size_t first, std::size_t last) {
  const RuleBook& book = rule_book();
  static const KeywordIndex index(book.keywords);
  std::optional<LogMessage> best;
  std::size_t best_number = book.rules.size();
  index.search(text, [&](std::size_t keyword, std::size_t position) {
    if (position < first || position >= last) return;
    for (const std::size_t number : book.rules_of_keyword[keyword]) {
      if (number >= best_number) break;
      const auto [program, rule] = book.rules[number];
      if (!fits(rule->pattern, text.substr(position))) continue;
      const std::optional<Meaning> meaning = meaning_in(*rule, text, position);
      if (!meaning) continue;
      best = {.program = program, .rule = rule, .meaning = *meaning, .position = position};
      best_number = number;
    }
  });
  return best;
}

std::optional<LogMessage> recognise(std::string_view line) { return recognise_between(line, 0, line.size()); }

void note_facts(const LogMessage& message, std::string_view line, int gpu, LoggedProcess& process) {
  if (!message.rule->tells) return;
  message.rule->tells({.before = line.substr(0, message.position), .text = line.substr(message.position), .gpu = gpu},
                      process);
}

}  // namespace gdr
