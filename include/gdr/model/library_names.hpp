#pragma once

#include "gdr/base/observed.hpp"
#include "gdr/base/text.hpp"

namespace gdr {

namespace soname {
constexpr const char *cuda = "libcuda.so.1", *nvml = "libnvidia-ml.so.1", *verbs = "libibverbs.so.1",
                     *nccl = "libnccl.so.2", *gdrcopy = "libgdrapi.so.2";
}
// From a file name such as libcuda.so.580.65.06; empty where the name has none.
std::string library_version(const Observed<std::string>& file);

}  // namespace gdr
