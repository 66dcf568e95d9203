#pragma once

#include "checks/host/access.hpp"

namespace gdr {

enum class GpuVendor { nvidia, amd };
constexpr auto names_of(GpuVendor /*unused*/) { return std::to_array<std::string_view>({"nvidia", "amd"}); }

struct Gpu {
  std::string pci;
  std::string name;
  std::string uuid;
  std::string vbios;
  GpuVendor vendor = GpuVendor::nvidia;  // AMD's are listed only on a node that has none of NVIDIA's
  std::optional<std::int64_t> bar1_bytes;
  DeviceNode node;
  bool known_to_driver = false;
  bool off_the_bus = false;
  std::size_t index = 0;  // its place by PCI address, which is how nvidia-smi numbers it on the host
};

// How messages name a GPU: "GPU3 (0000:5d:00.0)".
inline std::string gpu_label(const Gpu& gpu) { return say("GPU{} ({})", gpu.index, gpu.pci); }

}  // namespace gdr
