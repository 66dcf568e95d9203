#pragma once

#include "gdr/model/device_node.hpp"

namespace gdr {

struct Gpu {
  std::string pci, name, uuid;
  std::optional<std::int64_t> bar1_bytes;
  DeviceNode node;
  bool known_to_driver = false;
  bool off_the_bus = false;
  std::size_t index = 0;  // its place by PCI address, which is how nvidia-smi numbers it on the host
};

// How messages name a GPU: "GPU3 (0000:5d:00.0)".
inline std::string gpu_label(const Gpu& gpu) { return say("GPU{} ({})", gpu.index, gpu.pci); }

}  // namespace gdr
