#pragma once

#include "gdr/check.hpp"

namespace gdr::checks {

extern const Check gdrcopy;
extern const Check scatter_to_cqe;
extern const Check jobs_libfabric;
extern const Check jobs_nccl;
extern const Check jobs_nccl_run;
extern const Check jobs_ucx;
extern const Check jobs_ibgda;

inline constexpr std::array libraries_order{
    &gdrcopy, &scatter_to_cqe, &jobs_libfabric, &jobs_nccl, &jobs_nccl_run, &jobs_ucx, &jobs_ibgda,
};

}  // namespace gdr::checks
