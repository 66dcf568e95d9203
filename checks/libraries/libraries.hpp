#pragma once

#include "gdr/facts.hpp"

namespace gdr::checks {

// Each gives its library's answer, without the members that the table in libraries.cpp fills in.
Consumer assess_nccl(const Facts& facts);
Consumer assess_ucx(const Facts& facts);
Consumer assess_ibgda(const Facts& facts);

}  // namespace gdr::checks
