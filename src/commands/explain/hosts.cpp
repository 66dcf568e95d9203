#include "commands/explain/hosts.hpp"

#include <array>
#include <tuple>

#include "base/algorithms.hpp"
#include "base/text.hpp"

namespace gdr {
namespace {

constexpr std::size_t longest_prefix = 512;

bool is_decimal_digit(char c) { return c >= '0' && c <= '9'; }
bool is_ascii_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
bool is_host_character(char c) { return is_decimal_digit(c) || is_ascii_letter(c) || c == '-' || c == '.' || c == '_'; }

std::size_t leading_digits(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::find_if_not(text, is_decimal_digit) - text.begin());
}

bool starts_with_date(std::string_view word) {
  return leading_digits(word) == 4 && word.size() >= 10 && word[4] == '-' && word[7] == '-';
}

bool looks_like_host(std::string_view word) {
  constexpr std::size_t longest_name = 253;
  return word.size() <= longest_name && std::ranges::all_of(word, is_host_character) &&
         leading_digits(word) < word.size() && !starts_with_date(word);
}

// What loggers put where a host might stand: a level, a rank, a program, a device or a source file.
bool is_logger_label(std::string_view word) {
  const std::string label = lower(word);
  const std::string stem = label.substr(0, label.find_first_of("0123456789"));
  const std::string ending = label.substr(label.rfind('.') + 1);
  return is_one_of(label, {"trace", "debug", "info", "notice", "warn", "warning", "error", "err", "fatal", "critical",
                           "stdout", "stderr", "nccl", "ucx"}) ||
         is_one_of(stem, {"rank", "pid", "tid", "thread", "pci", "cuda", "python", "mlx", "eth", "ib"}) ||
         (ending != label && is_one_of(ending, {"c", "cc", "cpp", "cu", "cuh", "h", "hpp", "py", "go", "rs"}));
}

// Takes ":4242" off the end of the text, if it is there.
bool remove_last_number(std::string_view& text) {
  std::size_t end = text.size();
  while (end > 0 && is_decimal_digit(text[end - 1])) --end;
  if (end == 0 || end == text.size() || text[end - 1] != ':') return false;
  text = text.substr(0, end - 1);
  return true;
}

// "node01:4242:4300 [0] "
std::string_view host_from_nccl(std::string_view line) {
  for (auto at = line.find('[', 1); at != line.npos; at = line.find('[', at + 1)) {
    std::string_view before = line.substr(0, at - 1);
    const bool has_device = line[at - 1] == ' ' && leading_digits(line.substr(at + 1)) > 0;
    const bool has_thread = has_device && remove_last_number(before);
    if (!has_thread || !remove_last_number(before)) continue;
    std::size_t start = before.size();
    while (start > 0 && is_host_character(before[start - 1])) --start;
    if (looks_like_host(before.substr(start))) return before.substr(start);
  }
  return "";
}

// "[node01:4242 :0]" from UCX, "[node01:04242]" from Open MPI.
std::string_view host_from_brackets(std::string_view line) {
  constexpr std::size_t open_mpi_pid_digits = 5;
  for (auto at = line.find('['); at != line.npos; at = line.find('[', at + 1)) {
    const std::string_view inside = cut(line.substr(at + 1), ']').first;
    const auto [host, rest] = cut(inside, ':');
    const std::size_t digits = leading_digits(rest);
    const bool has_pid = digits >= open_mpi_pid_digits || (digits > 0 && contains(rest, ":"));
    if (has_pid && looks_like_host(host) && is_ascii_letter(host[0]) && !is_logger_label(host)) return host;
  }
  return "";
}

std::string_view word_after(std::string_view line, std::string_view label, std::string_view ends) {
  const auto at = line.find(label);
  if (at == line.npos) return "";
  const std::string_view rest = line.substr(at + label.size());
  return rest.substr(0, rest.find_first_of(ends));
}

// "[pod/name/container]"
std::string_view host_from_kubectl(std::string_view line) { return word_after(line, "[pod/", "/]"); }

// "(Worker pid=4242, ip=192.0.2.1)"
std::string_view host_from_ray(std::string_view line) {
  const std::string_view address = word_after(line, ", ip=", "),");
  return looks_like_host(address) ? address : "";
}

bool is_clock_time(std::string_view word) { return std::ranges::count(word, ':') >= 2 && leading_digits(word) > 0; }

}  // namespace

std::string_view host_in_prefix(std::string_view line) {
  std::array<std::string_view, 5> word;
  line = line.substr(0, longest_prefix);
  if (const std::string_view pod = host_from_kubectl(line); !pod.empty()) return pod;
  for (std::string_view& next : word) std::tie(next, line) = cut(trim(line), ' ');
  const auto is_host = [](std::string_view name) { return looks_like_host(name) && !is_logger_label(name); };

  // "2026-03-04T10:22:31+0000 node01 kernel:" and "Mar 04 10:22:31 node01 kernel:" from journald.
  for (const std::size_t at : {0U, 2U}) {
    if (is_clock_time(word.at(at)) && is_host(word.at(at + 1)) && word.at(at + 2).ends_with(':'))
      return word.at(at + 1);
  }
  // "node01 | FAILED" from Ansible, and "node01: " from pdsh. Programs and modules label their lines alike, so a host
  // must have a digit and no underscore.
  const bool labelled = word[0].ends_with(':') || word[1] == "|";
  const std::string_view label = word[0].substr(0, word[0].size() - (word[0].ends_with(':') ? 1 : 0));
  const bool host_like = is_host(label) && std::ranges::any_of(label, is_decimal_digit) && !contains(label, "_");
  return labelled && host_like ? label : "";
}

std::string_view host_in(std::string_view line) {
  line = line.substr(0, longest_prefix);
  for (const auto find : {host_from_nccl, host_from_kubectl, host_from_brackets, host_in_prefix, host_from_ray}) {
    if (const std::string_view host = find(line); !host.empty()) return host;
  }
  return "";
}

std::string_view peer_in(std::string_view line) {
  // NCCL's two wordings, Open MPI's and SGLang's.
  for (const std::string_view label : {"from peer ", "by remote peer ", " to: "}) {
    if (const std::string_view peer = word_after(line, label, "< "); !peer.empty()) return peer;
  }
  for (const std::string_view label : {"peer_nic: ", "mooncake session "}) {
    if (const std::string_view peer = word_after(line, label, ":@, "); !peer.empty()) return peer;
  }
  return "";
}

// It is the last word, as in "OOB eno1:192.0.2.1<0>".
std::string_view own_address_in(std::string_view line) {
  const std::string_view before_port = line.substr(0, line.rfind('<'));
  return cut(before_port.substr(before_port.find_last_of(" ]") + 1), ':').second;
}

}  // namespace gdr
