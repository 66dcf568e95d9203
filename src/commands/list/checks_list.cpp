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
      "`gdr-doctor list --format markdown` writes this page, and `gdr-doctor explain CODE` prints one entry.\n\n"
      "## Checks\n\n"
      "They run in this order. A check is skipped when one that it needs leaves it nothing to examine.\n"
      "Only `gdr-doctor fabric` runs those whose names start with `fabric`.\n\n"
      "| Check | Asks whether | Needs | Codes |\n|---|---|---|---|\n";
  for (const Check& check : checks) {
    const Strings links = collect(code_names(check), [](const std::string& name) { return say("[{0}](#{0})", name); });
    text +=
        say("| `{}` | {} | {} | {} |\n", check.id, check.title, join(needed_checks(check), ", "), join(links, ", "));
  }
  text +=
      "\n## Codes\n\n"
      "A status of *route* follows [the rule for routes](verdicts.md#routes). The fixes here are general; a report's\n"
      "name the very device and fit the platform.\n";
  for (const CodeEntry& code : catalogue()) {
    const std::string prose = say("Usual status: {}. {} To confirm: {}", code.usual_status, code.meaning, code.confirm);
    text += say("\n### {}\n\n{}\n\n```sh\n{}\n```\n", code.name, join(wrap(replace_all(prose, "*", "\\*"), 120), "\n"),
                code.fix);
  }
  return text;
}

}  // namespace gdr
