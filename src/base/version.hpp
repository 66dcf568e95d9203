#pragma once

#include <string_view>

namespace gdr {

constexpr std::string_view tool_version() { return GDR_DOCTOR_VERSION; }

}  // namespace gdr
