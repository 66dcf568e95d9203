#pragma once

#include <array>

#include "system/shared_library.hpp"

// The part of NVML that we use. tests/abi holds it against NVIDIA's own nvml.h.
namespace gdr::nvml {

using Result = int;
using Device = void*;

constexpr int insufficient_size = 7, gpu_is_lost = 15;
constexpr int virtualization_vgpu = 2;
constexpr unsigned mig_enabled = 1;

struct Bar1 {
  unsigned long long total, free, used;
};
struct PciInfo {
  std::array<char, 16> short_address;
  unsigned domain, bus, device, device_id, subsystem_id;
  std::array<char, 32> address;
};

constexpr Symbol<Result()> init{"nvmlInit_v2"};
constexpr Symbol<Result(const char*, Device*)> by_address{"nvmlDeviceGetHandleByPciBusId_v2"};
constexpr Symbol<Result(const char*, Device*)> by_uuid{"nvmlDeviceGetHandleByUUID"};
constexpr Symbol<Result(Device, Device*)> parent_of_instance{"nvmlDeviceGetDeviceHandleFromMigDeviceHandle"};
constexpr Symbol<Result(Device, PciInfo*)> pci_info{"nvmlDeviceGetPciInfo_v3"};
constexpr Symbol<Result(Device, Bar1*)> bar1{"nvmlDeviceGetBAR1MemoryInfo"};
constexpr Symbol<Result(Device, int*)> virtualization{"nvmlDeviceGetVirtualizationMode"};
constexpr Symbol<Result(Device, unsigned*, unsigned*)> mig_mode{"nvmlDeviceGetMigMode"};
// Newest first. We ask only for the count, so the layout of an entry does not matter.
using ListProcesses = Symbol<Result(Device, unsigned*, void*)>;
constexpr std::array processes{ListProcesses{"nvmlDeviceGetComputeRunningProcesses_v3"},
                               ListProcesses{"nvmlDeviceGetComputeRunningProcesses_v2"},
                               ListProcesses{"nvmlDeviceGetComputeRunningProcesses"}};

}  // namespace gdr::nvml
