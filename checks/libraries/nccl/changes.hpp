#pragma once

#include <array>

#include "checks/libraries/versions.hpp"

// NCCL's table of versions.
namespace gdr::nccl {

constexpr Change has_dmabuf{"2.13", "Uses dma-buf, if it was built with CUDA 11.7 or later"};
constexpr Change merges_functions{"2.18", "Files the virtual functions of a card under its first function"};
constexpr Change knows_vmm{"2.18", "Can take its buffers from `cuMemCreate`"};
constexpr Change prefers_vmm{"2.19", "Does so unasked, with CUDA 12"};
constexpr Change searches_gids{"2.21", "Searches the GID table. Before, it takes index 0"};
constexpr Change knows_switch_links{"2.22", "Follows the links between Broadcom switches"};
constexpr Change detects_nv_mem_nc{"2.22", "Detects peer memory by `nv_mem_nc` too"};
constexpr Change detects_nvidia_peermem{"2.23", "Detects `nvidia_peermem` itself"};
constexpr Change reads_named_file{"2.23", "Reads `NCCL_CONF_FILE`"};
constexpr Change knows_c2c{"2.26", "Knows the level `C2C`, and `NCCL_NET_GDR_C2C`"};
constexpr Change prefers_c2c{"2.27", "Uses GDR across a coherent link unasked, and knows the level `P2C`"};
constexpr Change has_data_direct{"2.27", "Uses Data Direct"};
constexpr Change defaults_to_p2c{"2.29", "Takes `P2C` for its default level"};
constexpr Change drops_carriage_returns{"2.30", "Reads files with CRLF line ends"};

constexpr std::string_view gid_gaps =
    "NCCL 2.21 to 2.25 stops at a gap in a container's table of addresses, although the port has a good one. NCCL 2.26 "
    "fixes that.";

inline constexpr std::array changes{
    has_dmabuf,        merges_functions,       knows_vmm,        prefers_vmm, searches_gids, knows_switch_links,
    detects_nv_mem_nc, detects_nvidia_peermem, reads_named_file, knows_c2c,   prefers_c2c,   has_data_direct,
    defaults_to_p2c,   drops_carriage_returns};

}  // namespace gdr::nccl
