#include "fabric_targets.hpp"

#include <cstdlib>

#include "base/quoting.hpp"
#include "commands/fabric/fabric.hpp"
#include "commands/fabric/protocol/collection.hpp"

namespace gdr::fuzz {
namespace {

void require(bool promise) {
  if (!promise) std::abort();
}

bool is_plain_text(std::string_view text) {
  return std::ranges::all_of(split(text, "\n"), [](const std::string& line) { return line == printable(line); });
}

void require_harmless_reports(const fabric::Run& run) {
  const fabric::RunReport report = fabric::report_on(run, {});
  require(report.summary.size() <= 80);
  require((report.root_cause() != nullptr) == (report.verdict > Verdict::likely_ready));
  for (const Finding& finding : report.findings) require(std::ranges::all_of(finding.fix.steps, is_comment));
  for (const auto& format : fabric::fabric_formats) require(is_plain_text(format.render(report, {.verbose = true})));
}

}  // namespace

void fabric_messages(std::string_view input) {
  const Strings names{"gpu1", "gpu2", "gpu3", "gpu4"};
  fabric::Run run{.names = names, .whole = input.size() % 2 == 0, .records = fabric::Records(names.size())};
  for (const std::string& line : split(input, "\n")) {
    const std::optional<fabric::Note> note = fabric::read_note(line);
    if (!note) continue;
    const std::string written = fabric::write_note(*note);
    const std::optional<fabric::Note> again = fabric::read_note(written);
    require(again && fabric::write_note(*again) == written);
    fabric::add_note(run.records, *note);
  }
  require_harmless_reports(run);
}

}  // namespace gdr::fuzz
