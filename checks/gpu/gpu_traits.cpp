// What a GPU's name and PCI id say of it.
#include "checks/gpu/gpu_traits.hpp"
#include "base/algorithms.hpp"
#include "base/numbers.hpp"
#include "gdr/node.hpp"

namespace gdr {
namespace {

constexpr int first_turing_id = 0x1e00;
constexpr int first_ampere_id = 0x2000;
constexpr int late_turing_ids = 0x21;  // the high byte
constexpr std::array gh200_ids{0x2342, 0x2348};
constexpr std::array gb200_and_gb300_ids{0x2941, 0x31c2};

constexpr int first_blackwell_id = 0x2900;
// The SXM forms of A100, A800, H100, H800, H20, H200, B200 and B300.
constexpr std::array hgx_ids{0x20b0, 0x20b2, 0x20b3, 0x20bd, 0x20f3, 0x2324, 0x2329,
                             0x232c, 0x2330, 0x2335, 0x2339, 0x2901, 0x2909, 0x3182};

bool name_has_word(const Gpu& gpu, std::string_view word) { return has(words(gpu.name), word); }

}  // namespace

bool is_consumer_gpu(const Gpu& gpu) { return contains(gpu.name, "GeForce") || name_has_word(gpu, "GB10"); }

// The name ends in a profile: A30-8C, A100-4-20C, T4-16Q.
bool is_vgpu(const Gpu& gpu) {
  const std::string_view profile = std::string_view(gpu.name).substr(gpu.name.rfind('-') + 1);
  return contains(gpu.name, "-") && profile.size() > 1 && contains("ABCQ", profile.substr(profile.size() - 1)) &&
         parse_integer(profile.substr(0, profile.size() - 1));
}

bool predates_turing(const Node& node, const Gpu& gpu) {
  const int id = node.function(gpu.pci).device;
  return id != 0 && id < first_turing_id;
}

bool predates_ampere(const Node& node, const Gpu& gpu) {
  const int id = node.function(gpu.pci).device;
  return id != 0 && (id < first_ampere_id || id >> 8 == late_turing_ids);
}

bool is_rack_scale(const Node& node, const Gpu& gpu) {
  const bool by_id = gpu.vendor == GpuVendor::nvidia && has(gb200_and_gb300_ids, node.function(gpu.pci).device);
  return by_id || name_has_word(gpu, "GB200") || name_has_word(gpu, "GB300");
}

// A Grace host can also carry an ordinary PCIe card, so the GPU decides.
bool is_coherent(const Node& node, const Gpu& gpu) {
  const bool gh200 = has(gh200_ids, node.function(gpu.pci).device) || name_has_word(gpu, "GH200");
  return gh200 || is_rack_scale(node, gpu) || (node.platform.power9 && contains(gpu.name, "SXM2"));
}

bool is_on_a_board(const Node& node, const Gpu& gpu) {
  const bool by_id = gpu.vendor == GpuVendor::nvidia && has(hgx_ids, node.function(gpu.pci).device);
  const bool by_name = contains(gpu.name, "SXM") && !predates_ampere(node, gpu);
  return by_id || by_name || is_rack_scale(node, gpu);
}

bool has_blackwell_board(const Node& node) {
  return std::ranges::any_of(node.gpus, [&](const Gpu& gpu) {
    return node.function(gpu.pci).device >= first_blackwell_id && is_on_a_board(node, gpu) && !is_coherent(node, gpu);
  });
}

bool may_run_fabric_manager(const Node& node) {
  constexpr std::size_t fewest_gpus = 4;
  return node.gpus.size() >= fewest_gpus && !is_coherent(node, node.gpus.front());
}

bool has_some_gpu_node(const Node& node) {
  return std::ranges::any_of(node.gpus, [](const Gpu& gpu) { return gpu.node.status.known(); });
}

bool bound_to_nvidia(const Node& node, const Gpu& gpu) {
  return gpu.known_to_driver || node.function(gpu.pci).driver.is("nvidia");
}

bool lacks_driver(const Node& node, const Gpu& gpu) {
  if (bound_to_nvidia(node, gpu)) return false;
  const Answer& driver = node.function(gpu.pci).driver;
  const auto bound = [&](const Gpu& other) { return bound_to_nvidia(node, other); };
  // A copied tree may have lost all of its driver links.
  const bool links_kept = !node.source->may_lack_links || std::ranges::any_of(node.gpus, bound);
  return node.module("nvidia").unloaded() || driver.known() || (driver.absent() && links_kept);
}

bool topology_hidden(const Node& node) {
  const auto below_switch = [&](const Gpu& gpu) { return node.function(gpu.pci).bridges.size() > 1; };
  return node.platform.virtual_machine && std::ranges::none_of(node.gpus, below_switch);
}

const PciFunction* data_direct_function(const Node& node, const Gpu& gpu) {
  if (node.data_direct_functions.empty() || !is_coherent(node, gpu)) return nullptr;
  for (const std::string& address : node.data_direct_functions) {
    const PciFunction& function = node.function(address);
    if (shares_switch(distance(node.function(gpu.pci), function))) return &function;
  }
  return nullptr;
}

}  // namespace gdr
