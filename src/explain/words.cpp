#include "explain/rules.hpp"
#include "gdr/base/errno_names.hpp"

namespace gdr {
namespace {

std::vector<Match> as_codes(const Strings& all) {
  std::vector<Match> matches;
  for (const std::string& word : all) {
    // A pasted summary starts with "code:".
    const auto code = find_code(cut(word, ':').first);
    if (!code) return all[0].ends_with(':') ? matches : std::vector<Match>{};
    matches.push_back({.candidates = {*code}});
  }
  return matches;
}

std::vector<Match> as_errno(const std::string& text) {
  const auto number = parse_errno(text);
  std::vector<Match> matches;
  for (const Meaning& meaning : meanings()) {
    if (meaning.number != number || meaning.number == Meaning::any || meaning.call == Call::completion ||
        meaning.candidates.empty())
      continue;
    if (!matches.empty() && matches.back().candidates == meaning.candidates) continue;
    matches.push_back(
        {.text = errno_text(meaning.number), .hint = std::string(meaning.hint), .candidates = meaning.candidates});
  }
  return matches;
}

}  // namespace

Explanation explain_words(const Strings& arguments) {
  const std::string text = join(arguments, " ");
  if (auto matches = as_codes(words(text)); !matches.empty()) return {std::move(matches)};
  if (auto matches = as_errno(text); !matches.empty()) return {std::move(matches)};
  LogScanner scanner;
  scanner.feed(text);
  Explanation explanation = scanner.finish();
  if (explanation.matches.empty()) explanation.nearest = nearest_codes(join(words(text), "-"));
  return explanation;
}

}  // namespace gdr
