#pragma once

#include "checks/libraries/nccl/changes.hpp"
#include "gdr/node.hpp"

// What NCCL makes of a node: its settings, its picture of the PCIe tree, and its choice of ports and addresses.
// The checks predict from it, and the live tests use it to meet what a job will meet.
namespace gdr {

namespace soname {
constexpr const char* nccl = "libnccl.so.2";
}  // namespace soname

inline constexpr std::string_view nccl_variables =
    "NCCL_CONF_FILE NCCL_TOPO_FILE NCCL_NET NCCL_NET_PLUGIN NCCL_DMABUF_ENABLE NCCL_NET_GDR_LEVEL NCCL_NET_GDR_READ "
    "NCCL_NET_GDR_C2C NCCL_IB_DISABLE NCCL_IB_HCA NCCL_IB_DATA_DIRECT NCCL_IB_MERGE_VFS NCCL_IB_GID_INDEX "
    "NCCL_IB_ADDR_FAMILY NCCL_IB_ADDR_RANGE NCCL_IB_ROCE_VERSION_NUM NCCL_IB_PKEY NCCL_IB_SL NCCL_IB_TC "
    "NCCL_ALGO NCCL_PROTO NCCL_BUFFSIZE NCCL_CROSS_NIC NCCL_IB_QPS_PER_CONNECTION NCCL_IB_MERGE_NICS "
    "NCCL_SOCKET_IFNAME NCCL_CUMEM_ENABLE OFI_NCCL_DISABLE_DMABUF";
inline constexpr std::string_view private_nccl_variables = "NCCL_COMM_ID";
using NcclVariable = VariableIn<nccl_variables, private_nccl_variables>;

// NCCL's names for distances, nearest first.
enum class PathClass { loc, nvl, nvb, c2c, pix, pxb, p2c, pxn, phb, sys };
constexpr auto names_of(PathClass /*unused*/) {
  return std::to_array<std::string_view>({"LOC", "NVL", "NVB", "C2C", "PIX", "PXB", "P2C", "PXN", "PHB", "SYS"});
}

// The environment and nccl.conf, read as one version of NCCL reads them.
class NcclSettings {
 public:
  // An empty version means the current one.
  NcclSettings(const Node& node, std::string_view version);
  // For the version in the installed library's file name.
  explicit NcclSettings(const Node& node);

  bool has(const Change& change) const { return version_.has(change); }
  // False where a file may exist and could not be read.
  bool complete() const { return complete_; }

  std::optional<Setting> find(NcclVariable wanted) const;
  // Empty where it is not set.
  std::string value(NcclVariable wanted) const { return find(wanted).value_or(Setting{}).value; }
  bool is_set_in_a_file(NcclVariable wanted) const;
  // NCCL reads the leading digits, so a word such as "true" is 0.
  std::optional<std::int64_t> number(NcclVariable wanted) const;
  std::optional<Setting> if_zero(NcclVariable wanted) const;
  std::optional<Setting> if_nonzero(NcclVariable wanted) const;
  // Those whose name or line is written in a way that NCCL does not read.
  const std::vector<Setting>& misspelt() const { return misspelt_; }

  // Empty for a value that this version ignores.
  std::optional<PathClass> parse_level(const std::string& value) const;
  // The farthest that a NIC may be for GDR: NCCL_NET_GDR_LEVEL, else the default.
  PathClass level() const;
  PathClass default_level() const;
  bool uses_gdr_over_c2c() const;
  bool uses_data_direct() const;

 private:
  void read_file(const Settings& settings, const std::string& path);

  LibraryVersion version_;
  bool complete_ = true;
  std::vector<Setting> settings_;  // the one that wins first
  std::vector<Setting> misspelt_;
};

Strings nccl_settings_files(const Node& node);
// Looks for its plugin, and reads its topology file.
void read_nccl_files(const Reader& reader, Node& node);
// The names under which it looks for its network plugin, in its order.
Strings nccl_plugin_names(const Node& node);
// NCCL_SOCKET_IFNAME, if it was seen to match no interface.
std::optional<Setting> nccl_missing_interface(const Node& node);
// The file of NCCL's network plugin. It is absent only where it was looked for under every name.
Answer nccl_plugin(const Node& node);
// A file gives it the address of a running job's first rank, and a process cannot unset what a file sets.
bool nccl_would_join_a_job(const Node& node);

PortChoice nccl_port_choice(const NcclSettings& settings, const Nic& nic, const Port& port);
// The first port that is not down and that NCCL_IB_HCA admits, or null.
const Port* nccl_port(const NcclSettings& settings, const Nic& nic);
// NCCL_IB_ADDR_RANGE is in effect, and no address of any port lies in it.
bool nccl_range_matches_nothing(const NcclSettings& settings, const Node& node);

// A NIC as NCCL weighs it for one GPU.
struct NcclPath {
  const Nic* nic = nullptr;
  const Port* port = nullptr;           // null where NCCL_IB_HCA or a port that is down rules the NIC out
  PathClass distance = PathClass::sys;  // as it is compared with the level
  double gigabits = 0;                  // the most that the port and the links allow; 0 where unknown
  bool data_direct = false;             // it is reached through its Data Direct function
};
std::vector<NcclPath> nccl_paths(const Node& node, const NcclSettings& settings, const Gpu& gpu,
                                 const std::vector<const Nic*>& nics);
// Of those with a port: the nearest, which its rings use.
std::vector<NcclPath> nearest_paths(const std::vector<NcclPath>& paths);
// Of those with a port: the fastest and then nearest, which ncclSend and ncclRecv use.
std::vector<NcclPath> fastest_paths(const std::vector<NcclPath>& paths);

}  // namespace gdr
