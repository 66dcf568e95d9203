#include "cli/options.hpp"
#include "gdr/formats/explain.hpp"

namespace gdr {

int run_explain(const Options& options) {
  if (options.keywords) {
    write_output(options.output, join(log_keywords(), "\n") + "\n");
    return 0;
  }
  LogScanner scanner;
  if (options.log) read_pieces(*options.log, [&](std::string_view piece) { scanner.feed(piece); });
  const Explanation explanation = options.log ? scanner.finish() : explain_words(options.words);
  const auto render = options.format == "json" ? explanation_json : explanation_text;
  write_output(options.output, render(explanation, style_for(options)));
  return explanation.matches.empty() ? 2 : 0;
}

}  // namespace gdr
