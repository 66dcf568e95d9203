#include "base/launchers.hpp"

#include <array>
#include <tuple>

#include "base/algorithms.hpp"
#include "base/hosts.hpp"

namespace gdr {
namespace {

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
    parsed.text = text_after(result, "(stdout)");
    parsed.newlines_escaped = true;
  } else if (contains(head, "=>") || contains(head, ">>")) {
    parsed.text = text_after(result, contains(head, "=>") ? "=>" : ">>");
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
  const std::string_view result = text_after(rest, "=>");
  return LauncherLine{.hosts = host, .text = result, .output_follows = contains(rest, "=>") && trim(result).empty()};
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

bool has_digit(std::string_view word) { return word.find_first_of("0123456789") != word.npos; }

bool is_program_or_level(std::string_view lower_word) {
  return is_one_of(lower_word,
                   {"ssh",     "sudo",   "bash",  "-bash", "sh",       "srun", "clush", "slurmstepd", "gdr-doctor",
                    "stdout",  "stderr", "trace", "debug", "debug1",   "info", "note",  "notice",     "warn",
                    "warning", "error",  "err",   "fatal", "critical", "nccl", "ucx"});
}

// Before a report any name is a host's. Before free text it may be a program's, a module's or an exception's, such as
// "modprobe:", "mlx5_core:" or "nvidia-peermem:".
bool is_host_before_free_text(std::string_view name) {
  if (!may_be_host(name) || is_logger_label(name) || contains(name, "_")) return false;
  if (has_digit(name)) return true;
  const std::string family = lower(cut(name, '-').first);
  const bool is_software = is_one_of(family, {"nvidia", "nv", "amd", "arm", "vfio", "dma", "rdma", "ib", "gdr", "cuda",
                                              "nccl", "aws", "systemd", "kube", "open", "apt", "non"});
  return contains(name, "-") && !name.starts_with('-') && !is_software;
}

bool is_clock_time(std::string_view word) { return std::ranges::count(word, ':') >= 2 && has_digit(word.substr(0, 1)); }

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
  const auto in_label = [](char c) { return is_letter_or_digit(c) || contains("._-@/", {&c, 1}); };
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
  return is_host_name(name) && !is_program_or_level(lower(name)) ? name : std::string_view();
}

bool may_be_host(std::string_view word) {
  const std::size_t digits = word.find_first_not_of("0123456789");
  const bool starts_with_date = digits == 4 && word.size() >= 10 && word[4] == '-' && word[7] == '-';
  return is_host_name(word) && digits != word.npos && !starts_with_date;
}

bool is_logger_label(std::string_view word) {
  const std::string label = lower(word);
  const std::string stem = label.substr(0, label.find_first_of("0123456789"));
  const std::string ending = label.substr(label.rfind('.') + 1);
  return is_program_or_level(label) ||
         is_one_of(stem, {"rank", "pid", "tid", "thread", "pci", "cuda", "python", "mlx", "eth", "ib"}) ||
         (ending != label && is_one_of(ending, {"c", "cc", "cpp", "cu", "cuh", "h", "hpp", "py", "go", "rs"}));
}

std::string_view pod_in(std::string_view line) {
  const std::size_t at = line.find("[pod/");
  return at == line.npos ? std::string_view() : host_in_label(line.substr(at));
}

std::string_view host_in_prefix(std::string_view line) {
  line = trim(line.substr(0, longest_prefix));
  if (const std::string_view pod = pod_in(line); !pod.empty()) return pod;
  std::array<std::string_view, 5> word;
  std::string_view rest = line;
  for (std::string_view& next : word) std::tie(next, rest) = cut(trim(rest), ' ');

  // "2026-03-04T10:22:31+0000 node01 kernel:" and "Mar 04 10:22:31 node01 kernel:" from journald.
  for (const std::size_t at : {0U, 2U}) {
    const std::string_view name = word.at(at + 1);
    if (is_clock_time(word.at(at)) && word.at(at + 2).ends_with(':') && may_be_host(name) && !is_logger_label(name))
      return name;
  }
  // "node01 | " is Ansible's and Docker Compose's. Brackets are more often a logger's than a launcher's.
  const std::string_view label = line.substr(0, line.starts_with('[') ? 0 : label_length(line));
  const std::string_view name = word[1] == "|" ? word[0] : host_in_label(label);
  return is_host_before_free_text(name) ? name : std::string_view();
}

}  // namespace gdr
