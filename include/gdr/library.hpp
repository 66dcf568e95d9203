#pragma once

#include <array>
#include <stdexcept>

#include "base/text.hpp"
#include "checks/libraries/library_names.hpp"

// What is read on behalf of each library. No other variable or settings file enters a recording.
namespace gdr {

struct Node;

struct Library {
  const char* soname = nullptr;        // to look for
  std::string_view variables;          // separated by spaces
  std::string_view private_variables;  // of these, only whether they are set is recorded
  // Each may use what the members above it have put into the Node.
  Strings (*settings_files)(const Node&) = nullptr;
  Strings (*plugins)(const Node&) = nullptr;
};

// Every file that some version reads, the one that wins first.
Strings nccl_settings_files(const Node& node);
Strings ucx_settings_files(const Node& node);
// The names under which NCCL looks for its network plugin, in its order.
Strings nccl_plugin_names(const Node& node);

inline constexpr std::array library_table{
    Library{.soname = soname::nccl,
            .variables = "NCCL_CONF_FILE NCCL_TOPO_FILE NCCL_NET NCCL_NET_PLUGIN NCCL_DMABUF_ENABLE "
                         "NCCL_NET_GDR_LEVEL NCCL_NET_GDR_READ NCCL_NET_GDR_C2C NCCL_IB_DISABLE NCCL_IB_HCA "
                         "NCCL_IB_DATA_DIRECT NCCL_IB_MERGE_VFS NCCL_IB_GID_INDEX NCCL_IB_ADDR_FAMILY "
                         "NCCL_IB_ADDR_RANGE NCCL_IB_ROCE_VERSION_NUM NCCL_IB_PKEY NCCL_IB_SL NCCL_IB_TC "
                         "NCCL_CUMEM_ENABLE OFI_NCCL_DISABLE_DMABUF",
            .private_variables = "NCCL_COMM_ID",
            .settings_files = nccl_settings_files,
            .plugins = nccl_plugin_names},
    Library{.soname = soname::ucx,
            .variables = "UCX_CONFIG_DIR UCX_IB_GPU_DIRECT_RDMA UCX_CUDA_COPY_DMABUF UCX_TLS UCX_NET_DEVICES",
            .settings_files = ucx_settings_files},
    Library{.variables = "NVSHMEM_IB_ENABLE_IBGDA NVSHMEM_IBGDA_NIC_HANDLER NVSHMEM_IB_DISABLE_DMABUF "
                         "NVSHMEM_HCA_LIST NVSHMEM_DISABLE_CUDA_VMM"},
    Library{.variables = "FI_HMEM FI_HMEM_DISABLE_P2P FI_HMEM_CUDA_USE_DMABUF FI_EFA_USE_DEVICE_RDMA"},
    Library{.soname = soname::gdrcopy},
    Library{.soname = soname::verbs, .variables = "MLX5_SCATTER_TO_CQE"},
    Library{.soname = soname::cuda, .variables = "CUDA_VISIBLE_DEVICES"},
    // The loader, and what container runtimes leave.
    Library{.private_variables = "LD_LIBRARY_PATH container KUBERNETES_SERVICE_HOST"},
};

// Some library has the name in that one of its lists.
constexpr bool is_declared(std::string_view name, std::string_view Library::* list) {
  for (const Library& library : library_table) {
    for (std::string_view rest = library.*list; !rest.empty();) {
      const std::string_view word = rest.substr(0, rest.find(' '));
      if (word == name) return true;
      rest = word == rest ? std::string_view() : rest.substr(word.size() + 1);
    }
  }
  return false;
}

// The name of a variable in the table. Any other would always read as unset, so it does not compile.
struct Variable {
  consteval Variable(const char* declared) : name(declared) {
    if (!is_declared(name, &Library::variables) && !is_declared(name, &Library::private_variables))
      throw std::invalid_argument("add this variable to library_table");
  }

  std::string_view name;
};

}  // namespace gdr
