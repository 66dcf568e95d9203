#pragma once

#include "base/observed.hpp"
#include "base/text.hpp"

namespace gdr {

// The drivers' libraries. Those that jobs bring are named in their own folders.
namespace soname {
constexpr const char* cuda = "libcuda.so.1";
constexpr const char* nvml = "libnvidia-ml.so.1";
constexpr const char* verbs = "libibverbs.so.1";
}  // namespace soname

// From a file name such as libcuda.so.580.65.06; empty where the name has none.
std::string library_version(const Observed<std::string>& file);
// From the folder that an installed wheel leaves, such as nixl-1.4.0.dist-info.
std::string wheel_version(const Observed<std::string>& folder);

}  // namespace gdr
