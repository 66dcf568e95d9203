#pragma once

#include "base/sizes.hpp"
#include "base/text.hpp"

// docs/limits.md states these to users.
namespace gdr::limits {

constexpr std::int64_t tree_file = 16 * MiB;
constexpr std::int64_t kallsyms = 256 * MiB;
constexpr std::size_t directory_entries = 100'000;
constexpr int symbolic_links = 40;
constexpr std::size_t pci_depth = 64;
constexpr std::int64_t config_file = 1 * MiB;
constexpr std::int64_t host_list = 16 * MiB;
constexpr std::size_t hosts = 1'000'000;
constexpr std::int64_t capture = 64 * MiB;
constexpr std::int64_t report = 16 * MiB;
constexpr std::int64_t unpacked = 32 * GiB;  // of one input, with all that is packed in it
constexpr std::size_t members = 1'000'000;   // of one archive or folder
constexpr int packing_depth = 3;             // archives within archives
constexpr std::int64_t ticket_line = 16 * MiB;
constexpr std::size_t ticket_entries = 16'384;  // of each kind: PCI functions, modules, ports, copied files
constexpr std::size_t ticket_gpus = 256;
constexpr int json_depth = 32;
constexpr std::size_t json_values = 1'000'000;

}  // namespace gdr::limits
