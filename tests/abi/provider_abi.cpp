// Compiles only if our declarations agree with the headers of libmlx5 and libefa. tests/abi/check fetches those.
#include <infiniband/efadv.h>
#include <infiniband/mlx5dv.h>

#include "os/drivers/provider_api.hpp"
#include "same.hpp"

namespace gdr {
namespace {

SAME(mlx5::side_device_path, mlx5dv_get_data_direct_sysfs_path);
SAME(mlx5::register_dmabuf, mlx5dv_reg_dmabuf_mr);
SAME(efa::query_device, efadv_query_device);

// This structure has grown, and the call is told its size. Ours is the header's up to where that first ended.
using CreateQueuePair = Symbol<ibv_qp*(ibv_context*, ibv_qp_init_attr_ex*, efa::QueuePairAttributes*, std::uint32_t)>;
static_assert(std::is_same_v<decltype(efa::create_queue_pair), const CreateQueuePair>);
SAME((Symbol<ibv_qp*(ibv_context*, ibv_qp_init_attr_ex*, efadv_qp_init_attr*, std::uint32_t)>{
         efa::create_queue_pair.name}),
     efadv_create_qp_ex);
static_assert(sizeof(efa::QueuePairAttributes) == offsetof(efadv_qp_init_attr, wr_flags));

static_assert(mlx5::access_data_direct == MLX5DV_REG_DMABUF_ACCESS_DATA_DIRECT);
static_assert(efa::can_read == EFADV_DEVICE_ATTR_CAPS_RDMA_READ);
static_assert(efa::can_write == EFADV_DEVICE_ATTR_CAPS_RDMA_WRITE);
static_assert(efa::reliable_datagram == EFADV_QP_DRIVER_TYPE_SRD);

SAME_PLACE(efa::DeviceAttributes, capabilities, efadv_device_attr, device_caps);
SAME_PLACE(efa::DeviceAttributes, largest_transfer, efadv_device_attr, max_rdma_size);
SAME_PLACE(efa::QueuePairAttributes, mask, efadv_qp_init_attr, comp_mask);
SAME_PLACE(efa::QueuePairAttributes, type, efadv_qp_init_attr, driver_qp_type);

}  // namespace
}  // namespace gdr
