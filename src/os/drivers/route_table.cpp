#include "os/drivers/route_table.hpp"

namespace gdr {
namespace {

// A dma-buf may be closed once it is registered.
Region by_dmabuf(Adapter& adapter, const Buffer& buffer, Ordering ordering) {
  const Fd dmabuf = buffer.memory.export_dmabuf(buffer.offset, buffer.size, Mapping::standard);
  return adapter.register_dmabuf(buffer, dmabuf.get(), ordering);
}

Region by_peer_memory(Adapter& adapter, const Buffer& buffer, Ordering ordering) {
  return adapter.register_pointer(buffer, ordering);
}

Region by_data_direct(Adapter& adapter, const Buffer& buffer, Ordering ordering) {
  const Fd dmabuf = buffer.memory.export_dmabuf(buffer.offset, buffer.size, Mapping::pcie);
  return adapter.register_through_side_device(buffer, dmabuf.get(), ordering);
}

struct RouteRecipe {
  Route route;
  Region (*export_and_register)(Adapter&, const Buffer&, Ordering);
  bool needs_side_device = false;
};

constexpr auto route_recipes = std::to_array<RouteRecipe>({
    {.route = Route::dmabuf, .export_and_register = by_dmabuf},
    {.route = Route::peermem, .export_and_register = by_peer_memory},
    {.route = Route::data_direct, .export_and_register = by_data_direct, .needs_side_device = true},
});
static_assert(route_recipes.size() == all_routes.size());

}  // namespace

Region register_by(Route route, Adapter& adapter, const Buffer& buffer, Ordering ordering) {
  return std::ranges::find(route_recipes, route, &RouteRecipe::route)->export_and_register(adapter, buffer, ordering);
}

std::vector<Route> routes_to_try(const SideDevice& side_device) {
  std::vector<Route> routes;
  for (const RouteRecipe& recipe : route_recipes) {
    if (!recipe.needs_side_device || side_device.serves_gpu) routes.push_back(recipe.route);
  }
  return routes;
}

SideDevice side_device_of(Adapter& adapter, const PciFunction& on_gpu_switch) {
  SideDevice side_device = adapter.find_side_device();
  side_device.serves_gpu = side_device.pci == on_gpu_switch.address;
  return side_device;
}

}  // namespace gdr
