#pragma once

#include <optional>
#include <string>
#include <string_view>

// How Ansible, pdsh, clush, pssh, srun, ssh and kubectl say which host a line is about.
namespace gdr {

// A line of a launcher's own that names hosts.
struct LauncherLine {
  std::string_view hosts;       // one name, or a folded list
  std::string_view text;        // what the hosts printed on this line, or what the launcher says of them
  bool output_follows = false;  // the next lines are theirs
  bool newlines_escaped = false;
};

std::optional<LauncherLine> parse_launcher_line(std::string_view line);

// `clush -b` and `dshbak` put a list of hosts between two such lines.
bool is_block_rule(std::string_view line);
// Ansible's PLAY and TASK lines, which end a host's output.
bool is_playbook_heading(std::string_view line);

// The length of a leading "node01: ", " 12: " or "[pod/x/y] ", or 0.
std::size_t label_length(std::string_view line);
// The host or task that the first label of a line stands for; empty for the likes of "ssh:" and "Warning:".
std::string_view host_in_label(std::string_view label);

// A prefix is sought only in this many bytes of a line.
constexpr std::size_t longest_prefix = 512;
// The host that pdsh, Ansible, kubectl or journald has put before a program's own text; or empty.
std::string_view host_in_prefix(std::string_view line);
// The name in kubectl's "[pod/name/container]"; or empty.
std::string_view pod_in(std::string_view line);
// A host name that is neither a number nor a date.
bool may_be_host(std::string_view word);
// What loggers put where a host might stand: a level, a rank, a program, a device or a source file.
bool is_logger_label(std::string_view word);

constexpr std::string_view report_start = "{\"schema\"";

}  // namespace gdr
