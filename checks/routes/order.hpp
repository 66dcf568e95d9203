#pragma once

#include "gdr/checks/check.hpp"

namespace gdr::checks {

extern const Check dmabuf_export;
extern const Check dmabuf_import;
extern const Check peermem_route;
extern const Check peermem_legacy;

inline constexpr std::array routes_order{
    &dmabuf_export,
    &dmabuf_import,
    &peermem_route,
    &peermem_legacy,
};

}  // namespace gdr::checks
