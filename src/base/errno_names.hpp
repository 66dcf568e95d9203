#pragma once

#include <string>

namespace gdr {

// The kernel's own ENOTSUPP, for which libc has no name. The NVIDIA driver gives it when it refuses a GPU and a NIC.
constexpr int kernel_enotsupp = 524;

std::string errno_name(int number);  // "EFAULT", or empty
std::string errno_text(int number);  // "errno 14 (EFAULT)"

}  // namespace gdr
