#include "base/launchers.hpp"

#include <array>

#include "base/algorithms.hpp"
#include "base/hosts.hpp"

namespace gdr {
namespace {

// The text behind the first `mark`, or nothing.
std::optional<std::string_view> behind(std::string_view text, std::string_view mark) {
  const std::size_t at = text.find(mark);
  if (at == text.npos) return std::nullopt;
  return text.substr(at + mark.size());
}

// "n1 | CHANGED | rc=0 >>", "n1 | CHANGED | rc=0 | (stdout) ...", "n1 | FAILED! => {", "n1 | UNREACHABLE!: why"
std::optional<LauncherLine> ansible_command_line(std::string_view line) {
  const auto [host, rest] = cut(line, ' ');
  if (!rest.starts_with("| ") || !is_host_name(host)) return std::nullopt;
  const std::string_view result = rest.substr(2);
  const std::string_view status = result.substr(0, result.find_first_of(" !:"));
  if (!is_one_of(status, {"SUCCESS", "CHANGED", "FAILED", "UNREACHABLE", "SKIPPED"})) return std::nullopt;
  const std::string_view head = cut(result, '{').first;
  LauncherLine parsed{.hosts = host, .text = result};
  if (contains(head, "(stdout)")) {
    parsed.text = *behind(result, "(stdout)");
    parsed.newlines_escaped = true;
  } else if (contains(head, "=>") || contains(head, ">>")) {
    parsed.text = *behind(result, contains(head, "=>") ? "=>" : ">>");
    parsed.output_follows = trim(parsed.text).empty();
  }
  return parsed;
}

// "ok: [n1]", "changed: [n1 -> localhost] => {", "fatal: [n1]: FAILED! => {"
std::optional<LauncherLine> ansible_playbook_line(std::string_view line) {
  const auto [status, rest] = cut(line, ' ');
  if (!is_one_of(status, {"ok:", "changed:", "fatal:", "failed:", "skipping:"}) || !rest.starts_with('['))
    return std::nullopt;
  const std::string_view host = rest.substr(1, rest.find_first_of(" ]") - 1);
  const auto result = behind(rest, "=>");
  return LauncherLine{.hosts = host, .text = result.value_or(""), .output_follows = result && trim(*result).empty()};
}

// "n1   : ok=1  changed=1 ..."
std::optional<LauncherLine> ansible_recap_line(std::string_view line) {
  const auto [host, rest] = cut(line, ' ');
  if (!trim(rest).starts_with(": ok=") || !is_host_name(host)) return std::nullopt;
  return LauncherLine{.hosts = host};
}

// "[1] 12:00:00 [FAILURE] n1 Exited with error code 127"
std::optional<LauncherLine> pssh_line(std::string_view line) {
  if (!line.starts_with('[')) return std::nullopt;
  const auto [time, rest] = cut(cut(line, ' ').second, ' ');
  const auto [status, result] = cut(rest, ' ');
  if (!is_one_of(status, {"[SUCCESS]", "[FAILURE]"})) return std::nullopt;
  const auto [login, text] = cut(result, ' ');
  return LauncherLine{.hosts = login.substr(login.find('@') + 1), .text = text, .output_follows = true};
}

std::optional<LauncherLine> complaint_line(std::string_view line) {
  struct Form {
    std::string_view program;
    std::string_view before_hosts;
    std::string_view after_hosts;
  };
  constexpr std::array forms{Form{"ssh:", "connect to host ", " port"},
                             Form{"ssh:", "Could not resolve hostname ", ":"},
                             Form{"srun:", "error: ", ": task"},
                             Form{"clush:", "", " ("},
                             Form{"clush:", "", ": "},
                             Form{"pdsh@", "", ": "}};
  const std::string_view message = cut(line, ' ').second;
  for (const Form& form : forms) {
    if (!line.starts_with(form.program) || !message.starts_with(form.before_hosts)) continue;
    const std::string_view rest = message.substr(form.before_hosts.size());
    const std::size_t end = rest.find(form.after_hosts);
    if (end == rest.npos || contains(rest.substr(0, end), " ")) continue;
    return LauncherLine{.hosts = rest.substr(0, end), .text = trim(cut(rest, ':').second)};
  }
  return std::nullopt;
}

}  // namespace

std::optional<LauncherLine> parse_launcher_line(std::string_view line) {
  if (line.starts_with('{')) return std::nullopt;
  for (const auto parse :
       {ansible_command_line, ansible_playbook_line, ansible_recap_line, pssh_line, complaint_line}) {
    if (const auto parsed = parse(line)) return parsed;
  }
  return std::nullopt;
}

bool is_block_rule(std::string_view line) { return is_one_of(line, {"---------------", "----------------"}); }

bool is_playbook_heading(std::string_view line) {
  return line.starts_with("PLAYBOOK: ") || line.starts_with("PLAY ") || line.starts_with("TASK [");
}

std::size_t label_length(std::string_view line) {
  const auto in_label = [](char c) {
    return std::isalnum(static_cast<unsigned char>(c)) != 0 || contains("._-@/", {&c, 1});
  };
  const std::size_t start = std::min(line.find_first_not_of(' '), line.size());
  const bool bracketed = line.substr(start).starts_with('[');
  const std::size_t first = bracketed ? start + 1 : start;
  const auto end = static_cast<std::size_t>(std::ranges::find_if_not(line.substr(first), in_label) - line.begin());
  if (end == first || !line.substr(end).starts_with(bracketed ? ']' : ':')) return 0;
  const std::string_view rest = line.substr(end + 1);
  if (rest.starts_with(' ')) return end + 2;
  return rest.empty() || rest.starts_with(report_start) ? end + 1 : 0;
}

std::string_view host_in_label(std::string_view label) {
  std::string_view name = label.substr(0, label.find_first_of(":]"));
  if (name.starts_with("[pod/")) name = cut(cut(name, '/').second, '/').first;
  if (name.starts_with('[')) name.remove_prefix(1);
  name.remove_prefix(name.find('@') + 1);
  const bool is_program_or_level =
      is_one_of(lower(name), {"ssh", "sudo", "bash", "-bash", "sh", "srun", "clush", "slurmstepd", "gdr-doctor",
                              "stderr", "warning", "error", "note", "notice", "info", "debug1"});
  return is_host_name(name) && !is_program_or_level ? name : std::string_view();
}

}  // namespace gdr
