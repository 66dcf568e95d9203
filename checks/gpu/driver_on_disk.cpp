#include "checks/gpu/driver_advice.hpp"
#include "checks/gpu/gpu_traits.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

bool both_known_and_different(const std::string& one, const std::string& other) {
  return !one.empty() && !other.empty() && one != other;
}

Fix keep_open_module(const Node& node) {
  Strings steps{
      "# A reboot would end dma-buf, which only the open module has. Unless that is intended, do this first."};
  append(steps, install_open_driver(node));
  return {.steps = steps};
}

// It does not ask for the reboot: driver.next-boot judges whether GPUDirect RDMA works after one.
Fix prepare_for_new_driver(const Node& node) {
  Strings steps{
      say("# Reinstall driver {}, unless the change is intended. If it is, run gdr-doctor again after the next boot.",
          node.driver.version)};
  if (may_run_fabric_manager(node)) {
    steps.emplace_back(
        "# Before that boot, see that Fabric Manager, if installed, has the new driver's exact version.");
  }
  return {.steps = steps};
}

void check_driver_on_disk(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  const Driver& driver = node.driver;
  const Module& nvidia = node.module("nvidia");
  const ModuleFile file = nvidia.file.value_or({});
  if (file.version.empty()) {
    out.skipped = "the module's file was not read";
    return;
  }
  const std::string running(driver.flavour.known() ? name_of(*driver.flavour) : "");
  const std::string on_disk(driver.flavour_on_disk ? name_of(*driver.flavour_on_disk) : "");
  const bool another_driver =
      both_known_and_different(driver.version, file.version) || both_known_and_different(running, on_disk);
  if (!another_driver && !both_known_and_different(nvidia.srcversion, file.srcversion)) return;
  const bool loses_open_module = driver.flavour.is(Flavour::open) && driver.flavour_on_disk == Flavour::proprietary;
  out.add({.code = Code::driver_disk_mismatch,
           .status = Status::warn,
           .subjects = {"nvidia"},
           .message = another_driver
                          ? say("The loaded driver is {} {} and the one on disk is {} {}, so a reboot changes it.",
                                running, driver.version, on_disk, file.version)
                          : "The driver on disk is another build than the loaded one, so a reboot changes it.",
           .evidence = {{"/sys/module/nvidia", say("{}, srcversion {}", driver.version, nvidia.srcversion)},
                        {file.path, say("{}, license {}, srcversion {}", file.version, file.license, file.srcversion)}},
           .fix = loses_open_module ? keep_open_module(node) : prepare_for_new_driver(node)});
}

}  // namespace

extern const Check driver_on_disk{
    .id = "driver.on-disk",
    .area = "driver",
    .title = "The driver on disk is the loaded one",
    .needs = {"driver.loaded"},
    .codes = {Code::driver_disk_mismatch},
    .run = check_driver_on_disk,
};

}  // namespace gdr::checks
