#pragma once

#include <array>

#include "checks/libraries/versions.hpp"

// The table of versions of aws-ofi-nccl, NCCL's plugin for EFA.
namespace gdr::aws_plugin {

constexpr Change has_dmabuf{"1.13", "Uses dma-buf"};
constexpr Change dmabuf_off_by_default{"1.13.2", "Uses it only with `OFI_NCCL_DISABLE_DMABUF=0`"};
constexpr Change dmabuf_on_new_efa{"1.14.2", "Uses it unasked, but not on the first three generations of EFA"};
constexpr Change dmabuf_on_any_efa{"1.19.2", "Uses it on any EFA"};

inline constexpr std::array changes{has_dmabuf, dmabuf_off_by_default, dmabuf_on_new_efa, dmabuf_on_any_efa};

}  // namespace gdr::aws_plugin
