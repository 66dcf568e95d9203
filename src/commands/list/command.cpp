#include "commands/command.hpp"

#include "base/json.hpp"
#include "core/pages/page.hpp"

namespace gdr {
namespace {

using CheckList = std::vector<Check>;

Strings code_names(const Check& check) {
  return collect(check.codes, [](Code code) { return std::string(name_of(code)); });
}

std::string checks_text(const CheckList& checks, const Style& style) {
  Page page(style);
  const std::string margin(21, ' ');
  for (const Check& check : checks) {
    page.line(say("{:21}{}", check.id, check.title));
    if (!check.needs.empty()) page.paragraph(margin + "needs ", join({check.needs.begin(), check.needs.end()}, ", "));
    page.paragraph(margin + "codes ", join(code_names(check), ", "));
  }
  return page.text();
}

std::string checks_json(const CheckList& checks, const Style& style) {
  const auto check_json = [](const Check& check) {
    return Json{{"id", check.id}, {"title", check.title}, {"needs", check.needs}, {"codes", code_names(check)}};
  };
  return dump(Json::object({{"checks", collect(checks, check_json)}}), style.pretty);
}

// docs/codes.md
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

constexpr std::array check_list_formats{Format<CheckList>{"text", checks_text}, Format<CheckList>{"json", checks_json},
                                        Format<CheckList>{"markdown", checks_markdown}};

int run_list(const Options& options) {
  write_output(options.output, render_as(check_list_formats, options.format, registry(), style_for(options)));
  return 0;
}

}  // namespace

Command list_command() {
  return {.name = "list",
          .help = "Show the checks in order, with their codes",
          .formats = format_names(check_list_formats),
          .run = run_list};
}

}  // namespace gdr
