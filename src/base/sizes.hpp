#pragma once

#include <cstdint>

namespace gdr {

constexpr std::int64_t KiB = 1024;
constexpr std::int64_t MiB = 1024 * KiB;
constexpr std::int64_t GiB = 1024 * MiB;

}  // namespace gdr
