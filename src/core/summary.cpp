#include "base/phrases.hpp"
#include "base/quoting.hpp"
#include "core/judge.hpp"

namespace gdr {
namespace {

// Schedulers pass the line through a shell.
bool is_shell_safe(std::string_view text) {
  return text == printable_ascii(text) && text.find_first_of("'\"`$\\|;&<>") == text.npos;
}

// The line with the first of these endings that is safe and fits, or without any.
std::string with_ending(const std::string& line, std::string_view separator, const Strings& endings) {
  for (const std::string& ending : endings) {
    const std::string longer = say("{}{}{}", line, separator, ending);
    if (!ending.empty() && is_shell_safe(ending) && longer.size() <= longest_summary) return longer;
  }
  return line;
}

// Without the port's GUID, so that hosts with the same fault have the same summary.
Strings place_of_the_only_nic(const Finding& finding) {
  if (finding.locations.size() != 1) return {};
  const Location& nic = finding.locations[0];
  Strings parts{nic.interface, nic.slot.empty() ? nic.pci : "slot " + nic.slot};
  std::erase(parts, "");
  if (parts.empty()) return {};
  return {say("({})", join(parts, ", ")), say("({})", parts.back())};
}

std::string summary_of(const Finding& finding, const Case& found) {
  const std::string code(name_of(finding.code));
  std::string line = with_ending(code, ": ", {finding.headline, std::string(entry(finding.code).title)});
  if (!found.exceptions.empty()) return with_ending(line, "; ", found.exceptions);
  if (!finding.fix.short_command.empty()) return with_ending(line, "; ", {"run " + finding.fix.short_command});
  if (finding.scope != Scope::node) return line;
  if (finding.headline_names_subjects) return with_ending(line, " ", place_of_the_only_nic(finding));
  const Strings names = found.name_subjects ? found.name_subjects(finding) : list_in_summary(finding.subjects.texts());
  const Strings news = filter(names, [&](const std::string& name) { return !contains(line, name); });
  return with_ending(line, " ", collect(news, [](const std::string& name) { return say("({})", name); }));
}

std::string summary_of_a_pass(const Ruling& ruling, const Case& found, const std::vector<Finding>& warnings) {
  const std::string_view name = found.pass_name.empty() ? name_of(ruling.verdict) : found.pass_name;
  std::string line = with_ending(std::string(name), ": ", {found.achievement});
  for (const std::string& caveat : ruling.caveats) line = with_ending(line, "; ", {caveat});
  const auto unsaid = filter(
      warnings, [&](const Finding& finding) { return finding.caveat.empty() || !contains(line, finding.caveat); });
  if (unsaid.empty()) return line;
  const std::string more = unsaid.size() > 1 ? say(" +{}", unsaid.size() - 1) : "";
  return with_ending(line, "; ", {say("warn {}{}", name_of(unsaid[0].code), more), counted(unsaid.size(), "warning")});
}

}  // namespace

Strings list_in_summary(const Strings& names) {
  Strings safe = filter(names, is_shell_safe);
  if (safe.size() < 2) return safe;
  return {some_of(safe), say("{} +{}", safe[0], safe.size() - 1)};
}

std::string where_in_one_line(const Finding& finding) {
  constexpr std::size_t most_nics = 4;
  const Strings places = collect(finding.locations, [](const Location& location) { return location.text(); });
  return places.size() <= most_nics ? join(filter(places, is_shell_safe), " and ") : "";
}

std::string summarise(const Ruling& ruling, const Case& found, FailOn fail_on) {
  if (const Finding* root = ruling.root_cause()) return summary_of(*root, found);
  const auto warnings = filter(ruling.findings, [](const Finding& finding) { return finding.status == Status::warn; });
  if (!warnings.empty() && fail_on == FailOn::warn) return summary_of(warnings[0], found);
  return summary_of_a_pass(ruling, found, warnings);
}

}  // namespace gdr
