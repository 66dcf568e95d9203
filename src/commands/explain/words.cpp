#include "commands/explain/explain.hpp"
#include "gdr/check.hpp"

namespace gdr {
namespace {

// A list of codes, one code written with spaces, or a pasted summary, which starts with "code:".
std::optional<Explanation> explain_codes(const std::string& text) {
  Strings all = words(text);
  if (find_code(join(all, "-"))) all = {join(all, "-")};
  if (!all.empty() && all[0].ends_with(':')) all.resize(1);
  Explanation explanation{.subject = Explanation::Matter::codes};
  for (const std::string& word : all) {
    for (const std::string& name : split(cut(word, ':').first, ",")) {
      const std::optional<Code> code = find_code(name);
      if (!code) return std::nullopt;
      explanation.matches.push_back({.candidates = {*code}});
    }
  }
  return explanation.matches.empty() ? std::nullopt : std::optional(explanation);
}

std::optional<Explanation> explain_check(const std::string& text) {
  for (const Check& check : registry()) {
    if (check.id != text || check.codes.empty()) continue;
    const Match match{.first = {.text = text},
                      .hint = say("What it checks: {}.", check.title),
                      .candidates = {check.codes.begin(), check.codes.end()}};
    return Explanation{.subject = Explanation::Matter::topic, .matches = {match}};
  }
  return std::nullopt;
}

std::string typed_text(const Strings& arguments) { return lower(join(words(as_typed(join(arguments, " "))), " ")); }

}  // namespace

std::optional<Explanation> explain_term(const Strings& arguments) {
  const std::string text = typed_text(arguments);
  for (const auto attempt : {explain_codes, explain_check, explain_number}) {
    if (std::optional<Explanation> explanation = attempt(text)) return explanation;
  }
  return contains(text, " ") ? std::nullopt : explain_topic(text);
}

Explanation explain_words(const Strings& arguments) {
  if (std::optional<Explanation> term = explain_term(arguments)) return *term;
  LogScanner scanner;
  scanner.feed(join(arguments, " "));
  Explanation explanation = scanner.finish();
  if (!explanation.matches.empty() || explanation.unrelated_error) return explanation;
  const std::string text = typed_text(arguments);
  explanation.nearest = nearest_codes(replace_all(text, " ", "-"));
  return explain_topic(text).value_or(explanation);
}

}  // namespace gdr
