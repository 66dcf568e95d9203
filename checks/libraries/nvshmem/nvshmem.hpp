#pragma once

#include "checks/libraries/gdr_use.hpp"

namespace gdr::nvshmem {

constexpr const char* soname = "libnvshmem_host.so.3";
inline constexpr std::string_view variables =
    "NVSHMEM_IB_ENABLE_IBGDA NVSHMEM_IBGDA_NIC_HANDLER NVSHMEM_IBGDA_FORCE_NIC_BUF_MEMTYPE NVSHMEM_IB_DISABLE_DMABUF "
    "NVSHMEM_IB_GID_INDEX NVSHMEM_HCA_LIST NVSHMEM_HCA_PREFIX NVSHMEM_HCA_PE_MAPPING NVSHMEM_ENABLE_NIC_PE_MAPPING "
    "NVSHMEM_DISABLE_CUDA_VMM";
using Variable = VariableIn<variables>;

// Its table of versions.
constexpr Change reads_prefix{
    "3.4.5", "Takes NICs whose name has `NVSHMEM_HCA_PREFIX` in it, by default `mlx5`. Before, always `mlx5`"};
constexpr Change takes_any_name{"3.5.19", "Takes `^` in that prefix, and by default any name without `smi`"};
inline constexpr std::array changes{reads_prefix, takes_any_name};

constexpr std::string_view unset_address_handle =
    "NVSHMEM 3.4.5 leaves part of an address handle unset, which fails on some healthy RoCE nodes. NVSHMEM 3.5.19 "
    "fixes that.";

}  // namespace gdr::nvshmem

namespace gdr::checks {

// Whether PeerMappingOverride is in effect. Empty where the driver's parameters were not seen.
std::optional<bool> mapping_allowed(const Node& node);
Finding mapping_not_allowed(const Node& node);

}  // namespace gdr::checks
