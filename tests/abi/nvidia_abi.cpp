// Compiles only if our declarations agree with NVIDIA's headers. tests/abi/check fetches those.
#include <cuda.h>
#include <nvml.h>

#include "checks/proof/call_result.hpp"
#include "os/drivers/cuda_api.hpp"
#include "os/drivers/nvml_api.hpp"
#include "same.hpp"

namespace gdr {
namespace {

SAME(cu::init, cuInit);
SAME(cu::driver_version, cuDriverGetVersion);
SAME(cu::error_name, cuGetErrorName);
SAME(cu::device_get, cuDeviceGet);
SAME(cu::device_by_address, cuDeviceGetByPCIBusId);
SAME(cu::device_attribute, cuDeviceGetAttribute);
SAME(cu::retain_context, cuDevicePrimaryCtxRetain);
SAME(cu::release_context, cuDevicePrimaryCtxRelease_v2);
SAME(cu::set_context, cuCtxSetCurrent);
SAME(cu::synchronize, cuCtxSynchronize);
SAME(cu::allocate, cuMemAlloc_v2);
SAME(cu::free, cuMemFree_v2);
SAME(cu::copy_in, cuMemcpyHtoD_v2);
SAME(cu::copy_out, cuMemcpyDtoH_v2);
SAME(cu::set_pointer_attribute, cuPointerSetAttribute);
SAME(cu::flush_writes, cuFlushGPUDirectRDMAWrites);
SAME(cu::export_range, cuMemGetHandleForAddressRange);
SAME(cu::granularity, cuMemGetAllocationGranularity);
SAME(cu::create, cuMemCreate);
SAME(cu::release, cuMemRelease);
SAME(cu::reserve, cuMemAddressReserve);
SAME(cu::unreserve, cuMemAddressFree);
SAME(cu::map, cuMemMap);
SAME(cu::unmap, cuMemUnmap);
SAME(cu::set_access, cuMemSetAccess);
SAME(nvml::init, nvmlInit_v2);
SAME(nvml::by_address, nvmlDeviceGetHandleByPciBusId_v2);
SAME(nvml::by_uuid, nvmlDeviceGetHandleByUUID);
SAME(nvml::parent_of_instance, nvmlDeviceGetDeviceHandleFromMigDeviceHandle);
SAME(nvml::pci_info, nvmlDeviceGetPciInfo_v3);
SAME(nvml::field_values, nvmlDeviceGetFieldValues);
SAME(nvml::bar1, nvmlDeviceGetBAR1MemoryInfo);
SAME(nvml::memory_use, nvmlDeviceGetMemoryInfo_v2);
SAME(nvml::vbios_version, nvmlDeviceGetVbiosVersion);
SAME(nvml::virtualization, nvmlDeviceGetVirtualizationMode);
SAME(nvml::mig_mode, nvmlDeviceGetMigMode);
SAME(nvml::processes[0], nvmlDeviceGetComputeRunningProcesses_v3);

static_assert(cu::attribute_rdma_supported == CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_SUPPORTED);
static_assert(cu::attribute_flush_options == CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_FLUSH_WRITES_OPTIONS);
static_assert(cu::attribute_writes_ordering == CU_DEVICE_ATTRIBUTE_GPU_DIRECT_RDMA_WRITES_ORDERING);
static_assert(cu::attribute_dmabuf_supported == CU_DEVICE_ATTRIBUTE_DMA_BUF_SUPPORTED);
static_assert(cu::pointer_sync_memops == CU_POINTER_ATTRIBUTE_SYNC_MEMOPS);
static_assert(cu::handle_type_dmabuf == CU_MEM_RANGE_HANDLE_TYPE_DMA_BUF_FD);
static_assert(cu::export_with_pcie_mapping == CU_MEM_RANGE_FLAG_DMA_BUF_MAPPING_TYPE_PCIE);
static_assert(cu::flush_option_host == CU_FLUSH_GPU_DIRECT_RDMA_WRITES_OPTION_HOST);
static_assert(cu::flush_target_current_context == CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TARGET_CURRENT_CTX);
static_assert(cu::ordered_for_owner == CU_GPU_DIRECT_RDMA_WRITES_ORDERING_OWNER);
static_assert(cu::ordered_for_owner == CU_FLUSH_GPU_DIRECT_RDMA_WRITES_TO_OWNER);
static_assert(cu::allocation_pinned == CU_MEM_ALLOCATION_TYPE_PINNED);
static_assert(cu::location_device == CU_MEM_LOCATION_TYPE_DEVICE);
static_assert(cu::access_read_write == CU_MEM_ACCESS_FLAGS_PROT_READWRITE);
static_assert(cu::granularity_minimum == CU_MEM_ALLOC_GRANULARITY_MINIMUM);
static_assert(cuda_result::out_of_memory == CUDA_ERROR_OUT_OF_MEMORY);
static_assert(cuda_result::device_unavailable == CUDA_ERROR_DEVICE_UNAVAILABLE);
static_assert(cuda_result::no_device == CUDA_ERROR_NO_DEVICE);
static_assert(cuda_result::invalid_device == CUDA_ERROR_INVALID_DEVICE);
static_assert(cuda_result::ecc_uncorrectable == CUDA_ERROR_ECC_UNCORRECTABLE);
static_assert(cuda_result::nvlink_uncorrectable == CUDA_ERROR_NVLINK_UNCORRECTABLE);
static_assert(cuda_result::first_of_mps == CUDA_ERROR_MPS_CONNECTION_FAILED);
static_assert(cuda_result::last_of_mps == CUDA_ERROR_MPS_CLIENT_TERMINATED);
static_assert(nvml::memory_use_version == nvmlMemory_v2);
static_assert(nvml::vbios_version_size == NVML_DEVICE_VBIOS_VERSION_BUFFER_SIZE);
static_assert(nvml::insufficient_size == NVML_ERROR_INSUFFICIENT_SIZE);
static_assert(nvml::gpu_is_lost == NVML_ERROR_GPU_IS_LOST);
static_assert(nvml::virtualization_vgpu == NVML_GPU_VIRTUALIZATION_MODE_VGPU);
static_assert(nvml::mig_enabled == NVML_DEVICE_MIG_ENABLE);

SAME_PLACE(cu::Location, type, CUmemLocation, type);
SAME_PLACE(cu::Location, id, CUmemLocation, id);
SAME_PLACE(cu::AllocationProperties, type, CUmemAllocationProp, type);
SAME_PLACE(cu::AllocationProperties, handle_types, CUmemAllocationProp, requestedHandleTypes);
SAME_PLACE(cu::AllocationProperties, location, CUmemAllocationProp, location);
SAME_PLACE(cu::AllocationProperties, rdma_capable, CUmemAllocationProp, allocFlags.gpuDirectRDMACapable);
SAME_PLACE(cu::AccessDescription, location, CUmemAccessDesc, location);
SAME_PLACE(cu::AccessDescription, flags, CUmemAccessDesc, flags);
static_assert(nvml::recovery_action_field == NVML_FI_DEV_GET_GPU_RECOVERY_ACTION);
SAME_PLACE(nvml::FieldValue, result, nvmlFieldValue_t, nvmlReturn);
SAME_PLACE(nvml::FieldValue, value, nvmlFieldValue_t, value);
SAME_PLACE(nvml::Bar1, free, nvmlBAR1Memory_t, bar1Free);
SAME_PLACE(nvml::MemoryUse, version, nvmlMemory_v2_t, version);
SAME_PLACE(nvml::MemoryUse, used, nvmlMemory_v2_t, used);
SAME_PLACE(nvml::PciInfo, domain, nvmlPciInfo_t, domain);
SAME_PLACE(nvml::PciInfo, bus, nvmlPciInfo_t, bus);
SAME_PLACE(nvml::PciInfo, device, nvmlPciInfo_t, device);

}  // namespace
}  // namespace gdr
