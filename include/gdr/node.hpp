#pragma once

#include <map>

#include "gdr/pci.hpp"
#include "gdr/recording.hpp"

namespace gdr {

struct FileStatus {
  bool is_device = false;
  int mode = 0, major = 0;
  std::int64_t owner = 0, group = 0;

  void fields(auto visit) {
    visit("device", is_device), visit("mode", mode), visit("major", major);
    visit("owner", owner), visit("group", group);
  }
};

struct DeviceNode {
  std::string path;
  Observed<FileStatus> status;
  int refusal = 0;  // the errno that opening it would give the job's user

  bool closed() const { return status.absent() || refusal != 0; }
  bool root_only() const;
  std::string describe() const;
};

struct Gpu {
  std::string pci, name, uuid;
  std::optional<std::int64_t> bar1_bytes;
  DeviceNode node;
  bool known_to_driver = false;
  bool off_the_bus = false;
};

struct Gid {
  enum class Rank { v2_ipv4, v2_other, v1 };  // best first
  int index = 0;
  Rank rank = Rank::v1;
};

struct Port {
  int number = 1;
  Observed<std::string> state;  // such as ACTIVE
  std::string physical_state, link_layer;
  std::optional<double> gigabits;
  Observed<std::vector<Gid>> gids;  // RoCE only, best first

  bool active() const { return state.is("ACTIVE"); }
  bool down() const { return state.known() && !active(); }
  bool lacks_gid() const { return active() && gids.known() && gids->empty(); }
};

// What a NIC's driver can do with GPU memory.
enum class NicFamily { unknown, mlx5, mlx4, efa, dmabuf_only, no_route };

struct Nic {
  std::string name, pci, product, firmware;
  NicFamily family = NicFamily::unknown;
  Strings interfaces;
  std::vector<Port> ports;
  DeviceNode node;
  Observed<std::string> efa_peer_client;

  // The port that a job would use; failing that, the one nearest to working.
  const Port* best_port() const;
  bool link_usable() const;
};

// What modinfo shows of the file on disk. Without libkmod only the path is known.
struct ModuleFile {
  std::string path, version, license, srcversion;
  std::optional<bool> imports_peer_api;
  std::string peer_api_checksum;  // as imported or as exported
  bool blacklisted = false;
  std::string options;

  void fields(auto visit) {
    visit("path", path), visit("version", version), visit("license", license), visit("srcversion", srcversion);
    visit("imports-peer-api", imports_peer_api), visit("peer-api-checksum", peer_api_checksum);
    visit("blacklisted", blacklisted), visit("options", options);
  }
};

struct Module {
  Observed<bool> running;  // loaded or built in
  bool built_in = false;
  std::string version, srcversion;
  Observed<std::string> taint;
  Observed<ModuleFile> file;

  bool loaded() const { return running.is(true); }
  bool unloaded() const { return running.is(false); }
  std::string_view state() const;  // loaded, built-in, installed, absent, not-loaded or unknown
};

enum class Flavour { open, proprietary };
constexpr auto names_of(Flavour /*unused*/) { return std::to_array<std::string_view>({"open", "proprietary"}); }

struct Driver {
  std::string version;
  Observed<Flavour> flavour;
  std::optional<Flavour> flavour_on_disk;
  Observed<std::map<std::string, std::string>> parameters;
  DeviceNode control;
};

struct RdmaStack {
  std::optional<bool> ofed;
  std::string ofed_version;
  Strings out_of_tree, in_tree;  // of the loaded modules that OFED replaces
  Observed<bool> verbs_running, peer_api, dmabuf_import;
  Observed<Strings> providers;
  // The files by which NCCL, UCX and NVSHMEM detect peer memory.
  std::map<std::string, Observed<bool>, std::less<>> peer_markers;
};

enum class Packager { unknown, apt, dnf, zypper };

struct Platform {
  std::string host, kernel, architecture, distribution, product;
  Packager packager = Packager::unknown;
  Strings command_line;
  bool virtual_machine = false, container = false, grace = false, power9 = false, data_direct = false;
};

// The user whose jobs are in question.
struct Account {
  std::string name, home, groups;  // groups are numbers, separated by spaces
  std::int64_t uid = 0, gid = 0;

  void fields(auto visit) {
    visit("name", name), visit("home", home), visit("groups", groups), visit("uid", uid), visit("gid", gid);
  }
};

struct Process {
  std::int64_t uid = 0;
  std::optional<std::int64_t> memlock;  // empty if unlimited
  bool may_lock_any = false;            // CAP_IPC_LOCK

  void fields(auto visit) { visit("uid", uid), visit("memlock", memlock), visit("may-lock-any", may_lock_any); }
};

// The environment or one config file, reduced to the lines that bear on GPUDirect RDMA.
struct SettingsFile {
  std::string source;
  bool node_wide = false;
  Strings lines;
};

// Where NCCL takes a device to be.
struct Placement {
  int cpu = -1;
  Strings switches;  // from the top down
};

struct Settings {
  std::map<std::string, std::string, std::less<>> environment;
  std::vector<SettingsFile> nccl_files, ucx_files;  // the one that wins first
  bool nccl_files_complete = true;
  Observed<std::map<std::string, Placement>> nccl_topology{Gap::absent};

  std::optional<std::string> variable(std::string_view name) const;
};

// The machine as its files describe it.
struct Node {
  Mode mode = Mode::live;
  Platform platform;
  PciTree pci;                    // GPUs, RDMA cards and the bridges above them
  Observed<bool> bus_identified;  // false: some function may be a GPU, and its ids are unreadable
  bool every_id_read = true;      // else rdma_cards may lack one
  Strings foreign_gpus, rdma_cards;
  std::vector<Gpu> gpus;  // by PCI address
  Observed<bool> nics_listed;
  std::vector<Nic> nics;  // by PCI address, then by name
  std::map<std::string, Module, std::less<>> modules;
  Driver driver;
  RdmaStack stack;
  DeviceNode gdrdrv;
  std::optional<std::int64_t> gdrdrv_major;
  Observed<Process> process;
  Observed<Account> account;                                            // only with --user
  std::map<std::string, Observed<std::string>, std::less<>> libraries;  // soname -> file
  Settings settings;

  const Module& module(std::string_view name) const;
  const Observed<std::string>& library(std::string_view soname) const;
  const PciFunction& function(std::string_view address) const;
  bool as_root() const;
  // The limit on pinned memory that binds the job's user, if any.
  std::optional<std::int64_t> memlock_limit() const;
};

Node read_node(Mode mode, const Ask& ask);
Node read_node(const Recording& recording);

namespace soname {
constexpr const char *cuda = "libcuda.so.1", *nvml = "libnvidia-ml.so.1", *verbs = "libibverbs.so.1",
                     *nccl = "libnccl.so.2", *gdrcopy = "libgdrapi.so.2";
}
// From a file name such as libcuda.so.580.65.06; empty where the name has none.
std::string library_version(const Observed<std::string>& file);

namespace marker {
constexpr const char *nv_mem = "/sys/kernel/mm/memory_peers/nv_mem/version",
                     *nv_mem_nc = "/sys/kernel/mm/memory_peers/nv_mem_nc/version",
                     *nvidia_peermem = "/sys/module/nvidia_peermem/version",
                     *nv_peer_mem = "/sys/module/nv_peer_mem/version",
                     *efa_nv_peermem = "/sys/module/efa_nv_peermem/version";
}

constexpr const char *peer_api_symbol = "ib_register_peer_memory_client", *dmabuf_symbol = "ib_umem_dmabuf_get";

bool is_consumer_gpu(const Gpu& gpu);
bool is_vgpu(const Gpu& gpu);
bool predates_turing(const Node& node, const Gpu& gpu);
bool predates_ampere(const Node& node, const Gpu& gpu);
// Its memory is reached over NVLink from the CPU, so PCIe distance does not matter.
bool is_coherent(const Node& node, const Gpu& gpu);
bool bound_to_nvidia(const Node& node, const Gpu& gpu);
// The files show that the nvidia driver does not hold it.
bool lacks_driver(const Node& node, const Gpu& gpu);
// A virtual machine that shows no switch above any GPU.
bool topology_hidden(const Node& node);

}  // namespace gdr
