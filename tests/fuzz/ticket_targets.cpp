#include "ticket_targets.hpp"

#include <cstdlib>

#include "base/errors.hpp"
#include "base/quoting.hpp"
#include "commands/check/ticket_report.hpp"
#include "core/pages/render.hpp"
#include "sources/files/scanner.hpp"

namespace gdr::fuzz {

void ticket_texts(std::string_view input) {
  try {
    files::Shown shown;
    std::size_t origin = 0;
    for (const std::string& text : split(input, {"\0", 1})) {
      files::TextScanner scanner(shown, "text", ++origin);
      scanner.feed(std::string_view(text).substr(0, text.size() / 2));
      scanner.feed(std::string_view(text).substr(text.size() / 2));
      scanner.finish();
    }
    const Report report = judge_ticket(make_ticket(std::move(shown)), {});
    const auto is_harmless = [](const std::string& line) { return printable(line) == line; };
    const Strings lines = split(report_text(report, {.verbose = true}) + topology_text(report, {}), "\n");
    if (report.verdict == Verdict::ready || report_json(report, {}).empty() || !std::ranges::all_of(lines, is_harmless))
      std::abort();
  } catch (const Refusal&) {
    return;
  }
}

}  // namespace gdr::fuzz
