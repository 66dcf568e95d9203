#pragma once

#include "gdr/check.hpp"

namespace gdr::checks {

extern const Check path_distance;
extern const Check path_acs;
extern const Check path_iommu;
extern const Check path_data_direct;
extern const Check path_links;
extern const Check path_errors;

inline constexpr std::array path_order{
    &path_distance, &path_acs, &path_iommu, &path_data_direct, &path_links, &path_errors,
};

}  // namespace gdr::checks
