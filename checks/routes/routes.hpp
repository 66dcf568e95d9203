#pragma once

#include <array>
#include <string_view>

namespace gdr {

// A way for a NIC to reach GPU memory.
enum class Route { dmabuf, peermem, data_direct };
constexpr auto names_of(Route /*unused*/) {
  return std::to_array<std::string_view>({"dmabuf", "peermem", "data-direct"});
}
inline constexpr std::array all_routes{Route::dmabuf, Route::peermem, Route::data_direct};

template <class T>
struct PerRoute {
  std::array<T, all_routes.size()> values{};

  T& operator[](Route route) { return values.at(static_cast<std::size_t>(route)); }
  const T& operator[](Route route) const { return values.at(static_cast<std::size_t>(route)); }
};

}  // namespace gdr
