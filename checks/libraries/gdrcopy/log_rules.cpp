// GDRCopy, its tests, and its calls in the words of any program.
#include "checks/logs/rules.hpp"

namespace gdr::rules {
namespace {

constexpr std::string_view not_needed = "GPUDirect RDMA does not need GDRCopy, and most libraries go on without it.";

constexpr auto gdrcopy_rules = std::to_array({
    failure("gdr_open error", no_gdrdrv),
    notice("gdr_open failed", no_gdrdrv, not_needed),
    failure("failed to open gdr copy", no_gdrdrv),
    failure("gdrcopy requires gdrdrv or cuda driver", no_gdrdrv),
    failure("error opening driver (errno=13", {gdrdrv_node_denied}),
    failure("error opening driver (errno=1", {gdrdrv_node_denied}),
    failure("error opening driver (errno=6", {gdrdrv_node_stale, gdrdrv_not_loaded}),
    failure("error opening driver (errno=", no_gdrdrv),
    failure("getting the gdrdrv driver version", {gdrdrv_node_stale, gdrcopy_version_mismatch}),
    failure("minimum required gdrdrv", {gdrcopy_version_mismatch}),
    failure("gdrdrv driver requires libgdrapi version", {gdrcopy_version_mismatch}),
    failure("gdrdrv is too old", {gdrcopy_version_mismatch}),
    failure("could not open gdr copy, built for", {gdrcopy_version_mismatch}),
    failure("gdr_pin_buffer_v2 not available", {gdrcopy_version_mismatch}),
    failure("requires gdrcopy with gdr_pin_buffer_v2", {gdrcopy_version_mismatch}),
    failure("failed to resolve gdrcopy v2 api", {gdrcopy_version_mismatch}),
    failure("undefined symbol: gdr_", {gdrcopy_version_mismatch, gdrcopy_library_missing}),
    failure("loading shared libraries: libgdrapi.so", {gdrcopy_library_missing}),
    notice("libgdrapi.so*cannot open shared object", {gdrcopy_library_missing}, not_needed),
    by_number("gdr_pin_buffer*fail", pin),
    by_number("error in gdr_pin_buffer", pin),
    by_number("gpu memory pin failed", pin),
    by_number("gdrcopy pin_buffer failed", pin),
    failure("gdr_map*fail", {gdrcopy_failed, bar1_exhausted},
            "Pinned GPU memory could not be mapped. Its address may not be aligned to 64 KiB."),
    failure("gdrcopy map failed", {gdrcopy_failed, bar1_exhausted}),
    failure("gdr_copy_*_mapping*fail", {gdrcopy_failed}),
    follow_on("gdrcopy failure", {gdrcopy_failed, gdrcopy_version_mismatch}),
    failure("check_gdr_support*fail", {gpu_unsupported, vgpu_rdma_off}),
    failure("not support gpudirect rdma", {gpu_unsupported, vgpu_rdma_off}),
    failure("gpudirect rdma is not supported on this gpu", {gpu_unsupported, vgpu_rdma_off}),
    failure("different dwords out of", {data_corrupt}),
});

}  // namespace

Family gdrcopy_family() {
  return {{.title = "GDRCopy",
           .rules = gdrcopy_rules,
           .proof = "gdrcopy",
           .needs_proof = is_any_message,
           .library = "gdrcopy"}};
}

}  // namespace gdr::rules
