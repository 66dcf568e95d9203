#include <sys/stat.h>

#include "base/errors.hpp"
#include "commands/command.hpp"
#include "commands/explain/explain.hpp"

namespace gdr {
namespace {

// A file that is there, standard input, or a word that can only be meant as a file, so that a slip is reported as one.
bool names_a_log(const std::string& word) {
  struct stat status{};
  if (word == "-" || stat(word.c_str(), &status) == 0) return true;
  const std::string_view ending = std::string_view(word).substr(std::min(word.rfind('.'), word.size()));
  const bool is_path = word.starts_with('/') || word.starts_with("./") || word.starts_with("../");
  return !contains(word, " ") && (is_path || is_one_of(ending, {".log", ".out", ".err", ".txt"}));
}

Explanation explain_logs(const Strings& paths) {
  LogScanner scanner;
  for (const std::string& path : paths) {
    if (paths.size() > 1) scanner.start_file(path);
    read_pieces(path, [&](std::string_view piece) { scanner.feed(piece); });
  }
  return scanner.finish();
}

// A term wins over a file of the same name.
Explanation explanation_for(const Options& options) {
  if (const auto log = options.flag("log")) return explain_logs({*log});
  if (!explain_term(options.words) && std::ranges::all_of(options.words, names_a_log))
    return explain_logs(options.words);
  return explain_words(options.words);
}

int run_explain(const Options& options) {
  constexpr int nothing_recognised = 2;
  if (options.flags.size() + (options.words.empty() ? 0 : 1) != 1)
    throw Refusal(Exit::usage, "explain takes either WORDS or --log FILE");
  if (options.has_flag("keywords")) {
    write_output(options.output, join(message_keywords(), "\n") + "\n");
    return 0;
  }
  const Explanation explanation = explanation_for(options);
  const auto render = options.format == "json" ? explanation_json : explanation_text;
  write_output(options.output, render(explanation, style_for(options)));
  return explanation.matches.empty() ? nothing_recognised : 0;
}

}  // namespace

Command explain_command() {
  return {.name = "explain",
          .help = "Explain a job's log, an error line, a number, a word or a code",
          .formats = {"text", "json"},
          .words = {.name = "WORDS",
                    .help = "Log files, a pasted line, a number (error 12, Xid 79), a word (hang, acs) or a code"},
          .flags = {{"log", "FILE", "Search a job's log; - is standard input"},
                    {"keywords", "", "Print what a log is searched for, for grep -iF"}},
          .run = run_explain};
}

}  // namespace gdr
