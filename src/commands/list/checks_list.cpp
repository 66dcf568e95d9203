#include "base/phrases.hpp"
#include "commands/check/json.hpp"
#include "core/pages/page.hpp"

namespace gdr {
namespace {

Strings code_names(const Check& check) {
  return collect(check.codes, [](Code code) { return std::string(name_of(code)); });
}

Strings needed_checks(const Check& check) { return {check.needs.begin(), check.needs.end()}; }

}  // namespace

std::string checks_text(const CheckList& checks, const Style& style) {
  Page page(style);
  const std::string margin(21, ' ');
  for (const Check& check : checks) {
    page.line(say("{:21}{}", check.id, check.title));
    if (!check.needs.empty()) page.paragraph(margin + "needs ", join(needed_checks(check), ", "));
    page.paragraph(margin + "codes ", join(code_names(check), ", "));
  }
  return page.text();
}

std::string checks_json(const CheckList& checks, const Style& style) {
  const auto check_json = [](const Check& check) {
    return Json{
        {"id", check.id}, {"title", check.title}, {"needs", needed_checks(check)}, {"codes", code_names(check)}};
  };
  return dump(Json::object({{"checks", collect(checks, check_json)}}), style.pretty);
}

std::string checks_markdown(const CheckList& checks, const Style& /*style*/) {
  std::string text =
      "# Checks and codes\n\n"
      "`gdr-doctor list --format markdown` writes this page.\n\n"
      "## Codes\n\n"
      "`gdr-doctor explain CODE` prints a code's full meaning, how to confirm it, and its fix. A status of *route*\n"
      "depends on [whether another route works](verdicts.md#routes).\n\n"
      "| Code | Usual status | Meaning |\n|---|---|---|\n";
  for (const CodeEntry& code : catalogue())
    text += say("| `{}` | {} | {} |\n", code.name, code.usual_status, code.title);
  text +=
      "\n## Checks\n\n"
      "They run in this order, the last few only in `gdr-doctor fabric`. `gdr-doctor list` adds the codes of each.\n\n";
  for (const Check& check : checks) text += say("- `{}`: {}\n", check.id, check.title);
  return text;
}

}  // namespace gdr
