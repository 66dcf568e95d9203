#pragma once

#include "gdr/check.hpp"

namespace gdr::checks {

extern const Check dmabuf_export;
extern const Check dmabuf_import;
extern const Check peermem_route;
extern const Check peermem_legacy;
extern const Check data_direct_route;
extern const Check next_boot;

inline constexpr std::array routes_order{
    &dmabuf_export, &dmabuf_import, &peermem_route, &peermem_legacy, &data_direct_route, &next_boot,
};

}  // namespace gdr::checks
