// CUDA, NVML and nvidia-smi, by an error's text, name or number.
#include "checks/logs/rules.hpp"

namespace gdr::rules {
namespace {

constexpr Causes no_visible_gpu{gpu_hidden, driver_not_loaded, no_gpu};

constexpr auto cuda_rules = std::to_array({
    failure("system not yet initialized", {fabric_manager_not_ready}),
    failure("error_system_not_ready", {fabric_manager_not_ready}),
    failure("cudaerrorsystemnotready", {fabric_manager_not_ready}),
    failure("unsupported display driver", {cuda_driver_mismatch}),
    failure("error_system_driver_mismatch", {cuda_driver_mismatch}),
    failure("cudaerrorsystemdrivermismatch", {cuda_driver_mismatch}),
    failure("forward compatibility was attempted", {cuda_driver_mismatch}),
    failure("error_compat_not_supported_on_device", {cuda_driver_mismatch}),
    failure("driver/library version mismatch", {cuda_driver_mismatch}),
    failure("driver version is insufficient for cuda", {cuda_library_missing, cuda_driver_mismatch},
            "The driver's libcuda may be missing, or older than the program's CUDA."),
    failure("cudaerrorinsufficientdriver", {cuda_library_missing, cuda_driver_mismatch},
            "The driver's libcuda may be missing, or older than the program's CUDA."),
    failure("driver is a stub library", {cuda_library_stub}),
    failure("error_stub_library", {cuda_library_stub}),
    failure("libcuda.so*cannot open shared object", {cuda_library_missing}),
    failure("failed to dlopen libcuda", {cuda_library_missing}),
    failure("failed to find cuda library", {cuda_library_missing}),
    failure("no cuda-capable device", no_visible_gpu),
    failure("cuda_error_no_device", no_visible_gpu),
    failure("cudaerrornodevice", no_visible_gpu),
    failure("failed to initialize nvml: unknown error", {gpu_hidden, gpu_error},
            "A container may have lost its GPUs when systemd reloaded on the host."),
    failure("cuda-capable device*busy or unavailable", {gpu_busy}),
    failure("uncorrectable ecc error encountered", {gpu_error}),
    failure("error_ecc_uncorrectable", {gpu_error}),
    failure("uncorrectable nvlink error", {gpu_error}),
    failure("unable to determine the device handle for gpu", {gpu_error}),
    failure("gpu is lost", {gpu_error}),
    failure("gpu requires reset", {gpu_error}),
    failure("communicate with the nvidia driver", {driver_not_loaded, driver_not_built}),
    failure("memgethandleforaddressrange*error", no_export),
    failure("memgethandleforaddressrange*fail", no_export),
    only_by_number("cuinit(", start_cuda),
    only_by_number("cuinit ", start_cuda),
    only_by_number("cuinit:", start_cuda),
    only_by_number("cudagetdevicecount", start_cuda),
    only_by_number("cuda failure", start_cuda),
    only_by_number("cuda error", start_cuda),
    unrelated("cuda out of memory", "The GPU ran out of memory."),
    unrelated("cuda failure*out of memory", "The GPU ran out of memory."),
    unrelated("cuda error: out of memory", "The GPU ran out of memory."),
    unrelated("an illegal memory access was encountered", "A program's GPU code used an address that is not mapped."),
    unrelated("device-side assert triggered", "An assertion failed in a program's GPU code."),
    makes_likeliest("geforce", gpu_unsupported),
    makes_likeliest("nvidia gb10", gpu_unsupported),
    makes_likeliest("expandable_segments:true", vmm_registration_failed),
});

}  // namespace

Family cuda_family() { return {{"CUDA", cuda_rules}}; }

}  // namespace gdr::rules
