#include <sys/stat.h>

#include "base/errors.hpp"
#include "base/json.hpp"
#include "commands/command.hpp"
#include "commands/explain/explain.hpp"
#include "commands/job/log/log.hpp"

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

// Empty where the words are no logs. A term wins over a file of the same name.
Strings logs_named(const Options& options) {
  if (const auto log = options.flag("log")) return {*log};
  const bool are_logs = !explain_term(options.words) && std::ranges::all_of(options.words, names_a_log);
  return are_logs ? options.words : Strings();
}

bool has_errors(const Explanation& log) {
  const auto is_error = [](const Match& match) { return match.weight != Weight::notice; };
  return log.unrelated_error || std::ranges::any_of(log.matches, is_error);
}

// What is left to say of a log without errors is whether its job uses GDR.
std::string with_answer_for_job(Explanation& log, const Options& options) {
  const JobReport job = judge_job(job_in_log(log));
  const Style style = style_for(options);
  if (job.uses_gdr == JobAnswer::not_needed) std::erase_if(log.matches, std::mem_fn(&Match::shows_lack_of_gdr));
  if (options.format == "json") {
    Json all = Json::parse(explanation_json(log, style));
    all["job"] = Json::parse(job_json(job, style));
    return dump(all, style.pretty);
  }
  if (job.uses_gdr == JobAnswer::unknown && !log.matches.empty()) return explanation_text(log, style);
  const Explanation others{.matches = filter(log.matches, std::not_fn(&Match::shows_lack_of_gdr))};
  const bool answer_says_all =
      job.uses_gdr != JobAnswer::unknown && (others.matches.empty() || job.ruling.root_cause());
  return (answer_says_all ? "" : explanation_text(others, style) + "\n") + job_text(job, style);
}

int run_explain(const Options& options) {
  if (options.flags.size() + (options.words.empty() ? 0 : 1) != 1)
    throw Refusal(Exit::usage, "explain takes either WORDS or --log FILE");
  if (options.has_flag("keywords")) {
    write_output(options.output, join(message_keywords(), "\n") + "\n");
    return 0;
  }
  const Strings logs = logs_named(options);
  Explanation explanation = logs.empty() ? explain_words(options.words) : explain_logs(logs);
  const auto render = options.format == "json" ? explanation_json : explanation_text;
  const bool asks_about_job = !logs.empty() && !has_errors(explanation);
  write_output(options.output,
               asks_about_job ? with_answer_for_job(explanation, options) : render(explanation, style_for(options)));
  return explanation.matches.empty() ? exit_status_of(Verdict::unknown) : 0;
}

}  // namespace

Explanation explain_logs(const Strings& paths) {
  LogScanner scanner;
  for (const std::string& path : paths) {
    if (paths.size() > 1) scanner.start_file(path);
    read_pieces(path, [&](std::string_view piece) { scanner.feed(piece); });
  }
  return scanner.finish();
}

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
