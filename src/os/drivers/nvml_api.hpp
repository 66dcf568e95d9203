#pragma once

#include <array>

#include "os/shared_library.hpp"

// The part of NVML that we use. tests/abi compares it with NVIDIA's own nvml.h.
namespace gdr::nvml {

using Result = int;
using Device = void*;

constexpr int insufficient_size = 7;
constexpr int gpu_is_lost = 15;
constexpr int virtualization_vgpu = 2;
constexpr unsigned mig_enabled = 1;
constexpr unsigned vbios_version_size = 32;

struct Bar1 {
  unsigned long long total;
  unsigned long long free;
  unsigned long long used;
};
struct MemoryUse {
  unsigned version;
  unsigned long long total;
  unsigned long long reserved;
  unsigned long long free;
  unsigned long long used;
};
constexpr unsigned memory_use_version = sizeof(MemoryUse) | 2U << 24U;
struct FieldValue {
  unsigned field;
  unsigned scope;
  long long time;
  long long latency;
  int type;
  int result;
  unsigned long long value;
};
constexpr unsigned recovery_action_field = 230;
struct PciInfo {
  std::array<char, 16> short_address;
  unsigned domain;
  unsigned bus;
  unsigned device;
  unsigned device_id;
  unsigned subsystem_id;
  std::array<char, 32> address;
};

constexpr Symbol<Result()> init{"nvmlInit_v2"};
constexpr Symbol<Result(const char*, Device*)> by_address{"nvmlDeviceGetHandleByPciBusId_v2"};
constexpr Symbol<Result(const char*, Device*)> by_uuid{"nvmlDeviceGetHandleByUUID"};
constexpr Symbol<Result(Device, Device*)> parent_of_instance{"nvmlDeviceGetDeviceHandleFromMigDeviceHandle"};
constexpr Symbol<Result(Device, PciInfo*)> pci_info{"nvmlDeviceGetPciInfo_v3"};
constexpr Symbol<Result(Device, Bar1*)> bar1{"nvmlDeviceGetBAR1MemoryInfo"};
// The first version of this call counts the driver's own reserve as used.
constexpr Symbol<Result(Device, MemoryUse*)> memory_use{"nvmlDeviceGetMemoryInfo_v2"};
constexpr Symbol<Result(Device, char*, unsigned)> vbios_version{"nvmlDeviceGetVbiosVersion"};
constexpr Symbol<Result(Device, int*)> virtualization{"nvmlDeviceGetVirtualizationMode"};
constexpr Symbol<Result(Device, unsigned*, unsigned*)> mig_mode{"nvmlDeviceGetMigMode"};
constexpr Symbol<Result(Device, int, FieldValue*)> field_values{"nvmlDeviceGetFieldValues"};
// Newest first. We ask only for the count, so the layout of an entry does not matter.
using ListProcesses = Symbol<Result(Device, unsigned*, void*)>;
constexpr std::array processes{ListProcesses{"nvmlDeviceGetComputeRunningProcesses_v3"},
                               ListProcesses{"nvmlDeviceGetComputeRunningProcesses_v2"},
                               ListProcesses{"nvmlDeviceGetComputeRunningProcesses"}};

}  // namespace gdr::nvml
