#pragma once

#include "base/limits.hpp"
#include "base/text.hpp"

// Lists of hosts, as schedulers and inventories write them.
namespace gdr {

struct HostEntry {
  std::string name;  // or an address
  std::optional<int> port;
};

// Reads names, HOST:PORT, [IPV6]:PORT and the ranges of Slurm and Ansible, on lines or between commas, and keeps their
// order. Throws std::invalid_argument, which names the line.
std::vector<HostEntry> parse_host_entries(std::string_view text, std::size_t most = limits::hosts);
// The same, without the ports.
Strings parse_host_list(std::string_view text, std::size_t most = limits::hosts);

// "gpu[001-017,042]", as Slurm writes and reads them. The result is safe to paste into a shell.
std::string fold_hosts(Strings hosts);

constexpr bool is_host_character(char c) { return is_letter_or_digit(c) || c == '-' || c == '.' || c == '_'; }
bool is_host_name(std::string_view name);

}  // namespace gdr
