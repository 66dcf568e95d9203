#pragma once

#include "base/numbers.hpp"
#include "gdr/node.hpp"

// What NCCL makes of a node: its settings, its picture of the PCIe tree, and its choice of ports and addresses.
// The checks predict from it, and the live tests use it to meet what a job will meet.
namespace gdr {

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

  bool at_least(const Version& version) const { return version_.empty() || version_ >= version; }
  // False where a file may exist and could not be read.
  bool complete() const { return complete_; }

  std::optional<Setting> find(Variable wanted) const;
  bool is_set_in_a_file(Variable wanted) const;
  // NCCL reads the leading digits, so a word such as "true" is 0.
  std::optional<std::int64_t> number(Variable wanted) const;
  std::optional<Setting> if_zero(Variable wanted) const;
  std::optional<Setting> if_nonzero(Variable wanted) const;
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

  Version version_;
  bool complete_ = true;
  std::vector<Setting> settings_;  // the one that wins first
  std::vector<Setting> misspelt_;
};

// The file of NCCL's network plugin. It is absent only where it was looked for under every name.
Answer nccl_plugin(const Node& node);
// A file gives it the address of a running job's first rank, and a process cannot unset what a file sets.
bool nccl_would_join_a_job(const NcclSettings& settings);

// How NCCL sets up a connection on one port. It takes the smaller MTU of the two ends, and has no setting for it.
struct NcclPortChoice {
  bool used = true;  // NCCL_IB_HCA admits the port
  int gid_index = 0;
  int partition_index = 0;
  int service_level = 0;
  int traffic_class = 0;
};
NcclPortChoice nccl_port_choice(const NcclSettings& settings, const Nic& nic, const Port& port);
// The first port that is not down and that NCCL_IB_HCA admits, or null.
const Port* nccl_port(const NcclSettings& settings, const Nic& nic);
// NCCL_IB_ADDR_RANGE is in effect, and no address of any port lies in it.
bool nccl_range_matches_nothing(const NcclSettings& settings, const Node& node);
// For a redacted capture: each NCCL_IB_ADDR_RANGE in these lines becomes a range that holds all of the stand-in
// addresses, or none of them if the real range held no real one.
std::string without_nccl_address_range(const Node& node, std::string_view lines);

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
