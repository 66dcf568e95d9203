#pragma once

#include "gdr/check.hpp"

namespace gdr::checks {

extern const Check gpu_present;
extern const Check gpu_scope;
extern const Check gpu_health;
extern const Check gpu_device_nodes;
extern const Check driver_loaded;
extern const Check driver_on_disk;
extern const Check cuda_starts;
extern const Check gpu_idle;
extern const Check gpu_support;
extern const Check gpu_bar1;

inline constexpr std::array gpu_order{
    &gpu_present,    &gpu_scope,   &gpu_health, &gpu_device_nodes, &driver_loaded,
    &driver_on_disk, &cuda_starts, &gpu_idle,   &gpu_support,      &gpu_bar1,
};

}  // namespace gdr::checks
