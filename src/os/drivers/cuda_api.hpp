#pragma once

#include <array>
#include <cstddef>

#include "os/shared_library.hpp"

// The part of the CUDA driver API that we use. tests/abi compares it with NVIDIA's own cuda.h.
namespace gdr::cu {

using Result = int;
using Device = int;
using Context = void*;
using Address = unsigned long long;
using Handle = unsigned long long;
using Flags = unsigned long long;

constexpr int attribute_rdma_supported = 116;
constexpr int attribute_flush_options = 117;
constexpr int attribute_writes_ordering = 118;
constexpr int attribute_dmabuf_supported = 124;
constexpr int pointer_sync_memops = 6;
constexpr int handle_type_dmabuf = 1;
constexpr int flush_option_host = 1;
constexpr int flush_target_current_context = 0;
constexpr int ordered_for_owner = 100;
constexpr int allocation_pinned = 1;
constexpr int location_device = 1;
constexpr int access_read_write = 3;
constexpr int granularity_minimum = 0;
constexpr Flags export_with_pcie_mapping = 1;
constexpr int first_version_with_pcie_mapping = 12080;

struct Location {
  int type;
  int id;
};
struct AllocationProperties {
  int type;
  int handle_types;
  Location location;
  void* win32_metadata;
  unsigned char compression;
  unsigned char rdma_capable;
  std::array<unsigned char, 6> reserved;
};
struct AccessDescription {
  Location location;
  int flags;
};

// The suffixes are spelled out, since cuda.h moves the plain names from release to release.
constexpr Symbol<Result(unsigned)> init{"cuInit"};
constexpr Symbol<Result(int*)> driver_version{"cuDriverGetVersion"};
constexpr Symbol<Result(Result, const char**)> error_name{"cuGetErrorName"};
constexpr Symbol<Result(Device*, int)> device_get{"cuDeviceGet"};
constexpr Symbol<Result(Device*, const char*)> device_by_address{"cuDeviceGetByPCIBusId"};
constexpr Symbol<Result(int*, int, Device)> device_attribute{"cuDeviceGetAttribute"};
constexpr Symbol<Result(Context*, Device)> retain_context{"cuDevicePrimaryCtxRetain"};
constexpr Symbol<Result(Device)> release_context{"cuDevicePrimaryCtxRelease_v2"};
constexpr Symbol<Result(Context)> set_context{"cuCtxSetCurrent"};
constexpr Symbol<Result()> synchronize{"cuCtxSynchronize"};
constexpr Symbol<Result(Address*, std::size_t)> allocate{"cuMemAlloc_v2"};
constexpr Symbol<Result(Address)> free{"cuMemFree_v2"};
constexpr Symbol<Result(Address, const void*, std::size_t)> copy_in{"cuMemcpyHtoD_v2"};
constexpr Symbol<Result(void*, Address, std::size_t)> copy_out{"cuMemcpyDtoH_v2"};
constexpr Symbol<Result(const void*, int, Address)> set_pointer_attribute{"cuPointerSetAttribute"};
constexpr Symbol<Result(int, int)> flush_writes{"cuFlushGPUDirectRDMAWrites"};
constexpr Symbol<Result(void*, Address, std::size_t, int, Flags)> export_range{"cuMemGetHandleForAddressRange"};
constexpr Symbol<Result(std::size_t*, const AllocationProperties*, int)> granularity{"cuMemGetAllocationGranularity"};
constexpr Symbol<Result(Handle*, std::size_t, const AllocationProperties*, Flags)> create{"cuMemCreate"};
constexpr Symbol<Result(Handle)> release{"cuMemRelease"};
constexpr Symbol<Result(Address*, std::size_t, std::size_t, Address, Flags)> reserve{"cuMemAddressReserve"};
constexpr Symbol<Result(Address, std::size_t)> unreserve{"cuMemAddressFree"};
constexpr Symbol<Result(Address, std::size_t, std::size_t, Handle, Flags)> map{"cuMemMap"};
constexpr Symbol<Result(Address, std::size_t)> unmap{"cuMemUnmap"};
constexpr Symbol<Result(Address, std::size_t, const AccessDescription*, std::size_t)> set_access{"cuMemSetAccess"};

}  // namespace gdr::cu
