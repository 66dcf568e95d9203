#include <tuple>

#include "explain/rules.hpp"

namespace gdr {
namespace {

constexpr std::string_view digits = "0123456789";

bool is_host_character(char c) {
  return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '-' || c == '.' || c == '_';
}

bool is_host(std::string_view word) {
  return !word.empty() && word.size() <= 253 && std::ranges::all_of(word, is_host_character) &&
         word.find_first_not_of(digits) != word.npos;
}

std::string_view host_ending(std::string_view text) {
  std::size_t start = text.size();
  while (start > 0 && is_host_character(text[start - 1])) --start;
  return is_host(text.substr(start)) ? text.substr(start) : "";
}

// "node01:4242:4300 [0] "
std::string_view from_nccl(std::string_view line) {
  for (auto at = line.find(" ["); at != line.npos; at = line.find(" [", at + 1)) {
    std::string_view before = line.substr(0, at);
    int numbers = 0;
    for (; numbers < 2; ++numbers) {
      const auto colon = before.find_last_not_of(digits);
      if (colon == before.npos || colon + 1 == before.size() || before[colon] != ':') break;
      before = before.substr(0, colon);
    }
    const std::string_view host = numbers == 2 ? host_ending(before) : "";
    if (!host.empty() && !(host.size() == 13 && host[10] == 'T')) return host;  // but not 2026-01-02T03:04:05
  }
  return "";
}

// "[node01:4242 :0]" from UCX, "[node01:04242]" from Open MPI, "[pod/name/container]" from kubectl.
std::string_view from_brackets(std::string_view line) {
  for (auto at = line.find('['); at != line.npos; at = line.find('[', at + 1)) {
    const std::string_view inside = cut(line.substr(at + 1), ']').first;
    if (inside.starts_with("pod/")) return cut(inside.substr(4), '/').first;
    const auto [host, rest] = cut(inside, ':');
    const bool source_file =
        host.ends_with(".cpp") || host.ends_with(".c") || host.ends_with(".cc") || host.ends_with(".py");
    if (is_host(host) && std::isalpha(static_cast<unsigned char>(host[0])) && !source_file && !rest.empty() &&
        contains(digits, rest.substr(0, 1)))
      return host;
  }
  return "";
}

// "Mar 04 10:22:31 node01 kernel:" and "2026-03-04T10:22:31+0000 node01 kernel:" from journald; "node01: " from pdsh.
std::string_view from_prefix(std::string_view line) {
  std::array<std::string_view, 5> word;
  line = trim(line);
  for (std::string_view& next : word) {
    std::tie(next, line) = cut(line, ' ');
    line = trim(line);
  }
  const auto is_time = [](std::string_view text) {
    return std::ranges::count(text, ':') >= 2 && contains(digits, text.substr(0, 1));
  };
  for (const std::size_t at : {0U, 2U}) {
    if (is_time(word.at(at)) && is_host(word.at(at + 1)) && word.at(at + 2).ends_with(':')) return word.at(at + 1);
  }
  // Programs and modules label their lines alike; a host has a digit and no underscore.
  const std::string_view label = word[0].substr(0, word[0].size() - 1);
  const bool host_like =
      word[0].ends_with(':') && is_host(label) && label.find_first_of(digits) != label.npos && !contains(label, "_");
  return host_like && label != "mlx5" && !label.starts_with("rank") ? label : "";
}

}  // namespace

std::string_view host_in(std::string_view line) {
  line = line.substr(0, 512);
  for (const auto find : {from_nccl, from_brackets, from_prefix}) {
    if (const std::string_view host = find(line); !host.empty()) return host;
  }
  return "";
}

}  // namespace gdr
