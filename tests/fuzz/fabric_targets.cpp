#include "fabric_targets.hpp"

#include <cstdlib>

#include "commands/fabric/fabric.hpp"
#include "commands/fabric/protocol/collection.hpp"

namespace gdr::fuzz {
namespace {

void require(bool promise) {
  if (!promise) std::abort();
}

bool is_plain_text(std::string_view text) {
  return std::ranges::all_of(text, [](char c) { return c == '\n' || (c >= ' ' && c <= '~'); });
}

void require_harmless_reports(const fabric::Run& run) {
  const fabric::Judgement judgement = fabric::judge(run, {});
  require(judgement.summary.size() <= 80);
  require((judgement.root_cause() != nullptr) == (judgement.verdict > Verdict::likely_ready));
  for (const fabric::PlacedFinding& placed : judgement.findings)
    require(std::ranges::all_of(placed.finding.fix.steps, is_comment));
  for (const auto& format : fabric::fabric_formats) require(is_plain_text(format.render(judgement, {.verbose = true})));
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
