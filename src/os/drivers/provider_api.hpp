#pragma once

#include <infiniband/verbs.h>

#include <array>
#include <cstdint>

#include "os/shared_library.hpp"

// The parts of libmlx5 and libefa that we use. The headers of older distributions lack some of them, so they are
// declared here, and tests/abi compares them with those of a recent rdma-core.
namespace gdr::mlx5 {

constexpr const char* soname = "libmlx5.so.1";
constexpr int access_data_direct = 1;

constexpr Symbol<int(ibv_context*, char*, std::size_t)> side_device_path{"mlx5dv_get_data_direct_sysfs_path",
                                                                         "MLX5_1.25"};
constexpr Symbol<ibv_mr*(ibv_pd*, std::uint64_t, std::size_t, std::uint64_t, int, int, int)> register_dmabuf{
    "mlx5dv_reg_dmabuf_mr", "MLX5_1.25"};

}  // namespace gdr::mlx5

namespace gdr::efa {

constexpr const char* soname = "libefa.so.1";
constexpr std::uint32_t can_read = 0x1;
constexpr std::uint32_t can_write = 0x8;
constexpr std::uint32_t reliable_datagram = 0;

// The calls take each structure's size, so a library with a longer one accepts these.
struct DeviceAttributes {
  std::array<std::uint64_t, 3> queue_limits;
  std::uint32_t capabilities;
  std::uint32_t largest_transfer;
};
struct QueuePairAttributes {
  std::uint64_t mask;
  std::uint32_t type;
  std::array<std::uint8_t, 4> reserved;
};

constexpr Symbol<int(ibv_context*, DeviceAttributes*, std::uint32_t)> query_device{"efadv_query_device", "EFA_1.1"};
constexpr Symbol<ibv_qp*(ibv_context*, ibv_qp_init_attr_ex*, QueuePairAttributes*, std::uint32_t)> create_queue_pair{
    "efadv_create_qp_ex", "EFA_1.1"};
// This one is libibverbs's, and only EFA needs it.
constexpr auto sender_of = GDR_SYMBOL(ibv_qp_to_qp_ex, "IBVERBS_1.6");

}  // namespace gdr::efa
