#pragma once

#include <map>

#include "checks/host/access.hpp"

namespace gdr {

// What modinfo shows of the file on disk. Without libkmod only the path is known.
struct ModuleFile {
  std::string path;
  std::string version;
  std::string license;
  std::string srcversion;
  std::optional<bool> imports_peer_api;
  std::string peer_api_checksum;  // as imported or as exported
  bool blacklisted = false;
  std::string options;
  std::optional<bool> loads_at_boot;  // a list of modules names it; asked of nvidia_peermem only

  void fields(auto visit) {
    visit("path", path);
    visit("version", version);
    visit("license", license);
    visit("srcversion", srcversion);
    visit("imports-peer-api", imports_peer_api);
    visit("peer-api-checksum", peer_api_checksum);
    visit("blacklisted", blacklisted);
    visit("options", options);
    visit("loads-at-boot", loads_at_boot);
  }
};

// The key of a question about a module is "RELEASE NAME". With this word after it, only the path is wanted, which
// saves unpacking the file.
constexpr std::string_view module_path_only = "path-only";

struct Module {
  Observed<bool> running;  // loaded or built in
  bool built_in = false;
  std::string version;
  std::string srcversion;
  Observed<std::string> taint;
  Observed<ModuleFile> file;
  Observed<ModuleFile> next_file;  // in Platform::next_kernel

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
  bool makes_missing_nodes = false;  // nvidia-modprobe is installed, which CUDA runs to make a GPU's device node
  Strings dkms_sources;              // such as nvidia/570.124.06
};

struct RdmaStack {
  std::optional<bool> ofed;
  std::string ofed_version;
  // The loaded modules that OFED replaces, by where they come from.
  Strings out_of_tree;
  Strings in_tree;
  Observed<bool> verbs_running;
  Observed<bool> peer_api;
  Observed<bool> dmabuf_import;
  Observed<Strings> providers;
  // The files by which NCCL, UCX and NVSHMEM detect peer memory.
  std::map<std::string, Observed<bool>, std::less<>> peer_markers;
};

namespace marker {
constexpr const char* nv_mem = "/sys/kernel/mm/memory_peers/nv_mem/version";
constexpr const char* nv_mem_nc = "/sys/kernel/mm/memory_peers/nv_mem_nc/version";
constexpr const char* nvidia_peermem = "/sys/module/nvidia_peermem/version";
constexpr const char* nv_peer_mem = "/sys/module/nv_peer_mem/version";
constexpr const char* efa_nv_peermem = "/sys/module/efa_nv_peermem/version";
}  // namespace marker

// The kernel symbols that show each route's support in the loaded RDMA modules.
constexpr const char* peer_api_symbol = "ib_register_peer_memory_client";
constexpr const char* dmabuf_symbol = "ib_umem_dmabuf_get";

}  // namespace gdr
