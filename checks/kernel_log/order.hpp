#pragma once

#include "gdr/check.hpp"

namespace gdr::checks {

extern const Check gpu_log;
extern const Check nic_log;

inline constexpr std::array kernel_log_order{&gpu_log, &nic_log};

}  // namespace gdr::checks
