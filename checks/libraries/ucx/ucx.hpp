#pragma once

#include "checks/libraries/gdr_use.hpp"

namespace gdr::ucx {

constexpr const char* soname = "libucp.so.0";
inline constexpr std::string_view variables =
    "UCX_CONFIG_DIR UCX_IB_GPU_DIRECT_RDMA UCX_CUDA_COPY_DMABUF UCX_TLS UCX_NET_DEVICES "
    "UCX_IB_GID_INDEX UCX_MODULES UCX_MODULE_DIR";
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
constexpr Change needs_export{"1.22",
                              "Copies memory that a GPU with dma-buf fails to export. Before, it tries peer memory"};

inline constexpr std::array changes{reads_files,
                                    has_dmabuf,
                                    knows_on_and_off,
                                    keeps_helpers,
                                    has_dmabuf_switch,
                                    knows_conditions,
                                    detects_nvidia_peermem,
                                    detects_efa_peermem,
                                    knows_short_names,
                                    knows_ranges,
                                    needs_export};

// The environment and ucx.conf, read as one version of UCX reads them.
class Settings {
 public:
  Settings(const Node& node, LibraryVersion version);

  std::optional<Setting> find(Variable wanted) const;
  // The first port that is not down and that UCX_NET_DEVICES admits.
  std::optional<int> port_of(const Nic& nic) const;

 private:
  bool admits(const Nic& nic, int port) const;

  const Node& node_;
  LibraryVersion version_;
  std::vector<Setting> in_files_;  // the one that wins first
};

Strings settings_files(const Node& node);
void read_modules(const Reader& reader, Node& node);
// The copy that jobs load was seen to have other modules, and not this one.
bool lacks_module(const Node& node, std::string_view module);
std::vector<RuleSet> log_rules();

constexpr std::string_view version_step = "ucx-version";
// Records it under that step too. Throws CallFailed.
std::string ask_version(Channel& channel, const Node& node);

}  // namespace gdr::ucx
