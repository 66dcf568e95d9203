#include <cerrno>

#include "checks/advice.hpp"
#include "checks/libraries/order.hpp"
#include "gdr/base/numbers.hpp"
#include "gdr/model/library_names.hpp"

namespace gdr::checks {
namespace {

// From 2.6, with CUDA 13.3, the library falls back to dma-buf and needs no module.
bool needs_module(const Facts& facts) {
  const auto recent = [](const auto& gpu) { return gpu.second.cuda.version >= 13030; };
  return numbers_in(library_version(facts.node.library(soname::gdrcopy))) < Version{2, 6} ||
         std::ranges::none_of(facts.trials.gpus, recent);
}

std::optional<Finding> node_fault(const Node& node) {
  const DeviceNode& device = node.gdrdrv;
  Finding finding{.status = Status::warn,
                  .scope = library_scope(node),
                  .subjects = {device.path},
                  .evidence = {{device.path, device.describe()}}};
  if (device.status.absent()) {
    finding.code = Code::gdrdrv_node_missing;
    finding.message = "gdrdrv is loaded and /dev/gdrdrv is missing, so GDRCopy fails. GDR itself does not mind.";
    if (node.platform.container)
      finding.fix.steps = {
          "# Give the container the device: docker run --device /dev/gdrdrv, or NVIDIA_GDRCOPY=enabled."};
  } else if (device.status.known() && device.status->is_device && node.gdrdrv_major &&
             device.status->major != *node.gdrdrv_major) {
    finding.code = Code::gdrdrv_node_stale;
    finding.message =
        "/dev/gdrdrv has the major number of an earlier load, so GDRCopy fails. GDR itself does not mind.";
    finding.evidence = {{device.path, say("major {}", device.status->major)},
                        {"/proc/devices", say("gdrdrv has {}", *node.gdrdrv_major)}};
  } else if (device.refusal != 0 || (node.as_root() && device.root_only())) {
    finding.code = Code::gdrdrv_node_denied;
    finding.message = say("/dev/gdrdrv is closed to {}, so GDRCopy fails. GDR itself does not mind.",
                          device.refusal != 0 ? "this user" : "all but root");
    if (!device.root_only()) finding.scope = Scope::process;
    if (device.refusal == EPERM)
      finding.fix.steps = {"# A device cgroup refuses it. Grant the device, as with docker run --device /dev/gdrdrv."};
  } else {
    return std::nullopt;
  }
  return finding;
}

void check_gdrcopy(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  const Module& gdrdrv = node.module("gdrdrv");
  const Answer& library = node.library(soname::gdrcopy);
  const bool required = has(facts.policy.required, Feature::gdrcopy);
  if (!needs_module(facts)) {
    out.summary = say("libgdrapi {} can do without gdrdrv", library_version(library));
    return;
  }
  if (gdrdrv.unloaded()) {
    out.summary = "gdrdrv is not loaded; GDR does not need it";
    out.add({.code = Code::gdrdrv_not_loaded,
             .subjects = {"gdrdrv"},
             .message = "gdrdrv is not loaded, so MPI and UCX cannot use GDRCopy. GDR itself does not need it.",
             .evidence = {module_evidence(node, "gdrdrv")}});
  } else if (const auto fault = node_fault(node)) {
    out.add(*fault);
  } else if (node.gdrdrv.status.known()) {
    out.summary = library.absent() ? "gdrdrv is fine; libgdrapi.so.2 cannot be found" : "gdrdrv is loaded and open";
  } else if (required) {
    out.add(not_seen("The state of GDRCopy, which is required,", node.gdrdrv.status));
  }
  if (library.absent()) {
    out.add({.code = Code::gdrcopy_library_missing,
             .scope = library_scope(node),
             .subjects = {soname::gdrcopy},
             .message = "libgdrapi.so.2 is not on the library path, so MPI and UCX cannot use GDRCopy.",
             .evidence = {{soname::gdrcopy, "not on the library path"}}});
  }
  for (Finding& finding : out.findings) {
    if (required && finding.status != Status::unknown) finding.status = Status::fail;
  }
}

}  // namespace

const Check gdrcopy{
    .id = "jobs.gdrcopy",
    .area = "gdrcopy",
    .title = "GDRCopy is usable, where it is set up",
    .needs = {"driver.loaded"},
    .codes = {Code::gdrdrv_not_loaded, Code::gdrcopy_library_missing, Code::gdrdrv_node_missing,
              Code::gdrdrv_node_denied, Code::gdrdrv_node_stale, Code::not_observed},
    .run = check_gdrcopy,
};

}  // namespace gdr::checks
