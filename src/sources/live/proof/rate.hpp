#pragma once

#include <cstdint>
#include <functional>
#include <optional>

namespace gdr {

// Mb/s, from about 60 ms of transfers. `move` transfers `size` bytes so many times and waits for them. Where it returns
// false, there is no rate.
std::optional<std::int64_t> best_rate(std::size_t size, const std::function<bool(unsigned repeats)>& move);

}  // namespace gdr
