#pragma once

#include <string>

namespace gdr {

std::string errno_name(int number);  // "EFAULT", or empty
std::string errno_text(int number);  // "errno 14 (EFAULT)"

}  // namespace gdr
