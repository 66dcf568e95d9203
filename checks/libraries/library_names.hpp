#pragma once

#include "base/observed.hpp"
#include "base/text.hpp"

namespace gdr {

namespace soname {
constexpr const char* cuda = "libcuda.so.1";
constexpr const char* nvml = "libnvidia-ml.so.1";
constexpr const char* verbs = "libibverbs.so.1";
constexpr const char* nccl = "libnccl.so.2";
constexpr const char* ucx = "libucp.so.0";
constexpr const char* gdrcopy = "libgdrapi.so.2";
}  // namespace soname

// From a file name such as libcuda.so.580.65.06; empty where the name has none.
std::string library_version(const Observed<std::string>& file);

}  // namespace gdr
