#pragma once

#include "gdr/check.hpp"

namespace gdr::checks {

extern const Check proof_workers;
extern const Check proof_control;
extern const Check proof_data;
extern const Check proof_registration;
extern const Check proof_transfer;
extern const Check proof_vmm;
extern const Check proof_bandwidth;

inline constexpr std::array proof_order{
    &proof_workers, &proof_control, &proof_data, &proof_registration, &proof_transfer, &proof_vmm, &proof_bandwidth,
};

}  // namespace gdr::checks
