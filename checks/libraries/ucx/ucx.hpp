#pragma once

#include "checks/libraries/gdr_use.hpp"

namespace gdr::ucx {

constexpr const char* soname = "libucp.so.0";
inline constexpr std::string_view variables =
    "UCX_CONFIG_DIR UCX_IB_GPU_DIRECT_RDMA UCX_CUDA_COPY_DMABUF UCX_TLS UCX_NET_DEVICES";
using Variable = VariableIn<variables>;

// Its table of versions.
constexpr Change reads_files{"1.12", "Reads `ucx.conf`"};
constexpr Change has_dmabuf{"1.14", "Uses dma-buf"};
constexpr Change knows_on_and_off{"1.15", "Takes `on` and `off` for a switch"};
constexpr Change keeps_helpers{"1.15", "Keeps UD where `UCX_TLS` leaves out RC or DC"};
constexpr Change has_dmabuf_switch{"1.16", "Knows `UCX_CUDA_COPY_DMABUF`"};
constexpr Change knows_conditions{"1.17", "Has sections in `ucx.conf` for some machines only"};
constexpr Change detects_nvidia_peermem{"1.18", "Detects `nvidia_peermem` and `nv_peer_mem` themselves"};
constexpr Change detects_efa_peermem{"1.20", "Detects `efa_nv_peermem`"};
constexpr Change knows_short_names{"1.21", "Takes `^`, and a NIC without its port, in `UCX_NET_DEVICES`"};
constexpr Change knows_ranges{"1.22", "Takes ranges there"};

inline constexpr std::array changes{reads_files,       has_dmabuf,       knows_on_and_off,       keeps_helpers,
                                    has_dmabuf_switch, knows_conditions, detects_nvidia_peermem, detects_efa_peermem,
                                    knows_short_names, knows_ranges};

Strings settings_files(const Node& node);
std::vector<RuleSet> log_rules();

constexpr std::string_view version_step = "ucx-version";
// Records it under that step. Throws CallFailed.
void ask_version(Channel& channel, const Node& node);

}  // namespace gdr::ucx
