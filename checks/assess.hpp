#pragma once

#include "gdr/base/algorithms.hpp"
#include "gdr/checks/facts.hpp"

// The steps from a Node and its Trials to Facts, in the order in which they are taken.
namespace gdr {

Consumer assess_nccl(const Facts& facts);
Consumer assess_ucx(const Facts& facts);
Consumer assess_ibgda(const Facts& facts);

// NCCL's configuration leaves dma-buf on, as far as it could be read.
bool nccl_may_pick_dmabuf(const Facts& facts);

}  // namespace gdr
