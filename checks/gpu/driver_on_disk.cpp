#include "checks/advice.hpp"
#include "checks/gpu/order.hpp"

namespace gdr::checks {
namespace {

void check_driver_on_disk(const Facts& facts, CheckResult& out) {
  const Driver& driver = facts.node.driver;
  const Module& nvidia = facts.node.module("nvidia");
  const ModuleFile file = nvidia.file.value_or({});
  if (file.version.empty()) {
    out.skipped = "the module's file was not read";
    return;
  }
  const auto differ = [](const std::string& a, const std::string& b) { return !a.empty() && !b.empty() && a != b; };
  const std::string running(driver.flavour.known() ? name_of(*driver.flavour) : "");
  const std::string on_disk(driver.flavour_on_disk ? name_of(*driver.flavour_on_disk) : "");
  const bool visibly = differ(driver.version, file.version) || differ(running, on_disk);
  if (!visibly && !differ(nvidia.srcversion, file.srcversion)) return;
  out.add({.code = Code::driver_disk_mismatch,
           .status = Status::warn,
           .subjects = {"nvidia"},
           .message = visibly ? say("The loaded driver is {} {} and the one on disk is {} {}, so a reboot changes it.",
                                    running, driver.version, on_disk, file.version)
                              : "The driver on disk is another build than the loaded one, so a reboot changes it.",
           .evidence = {{"/sys/module/nvidia", say("{}, srcversion {}", driver.version, nvidia.srcversion)},
                        {file.path, say("{}, license {}, srcversion {}", file.version, file.license, file.srcversion)}},
           .fix = {.reboot = true}});
}

}  // namespace

const Check driver_on_disk{
    .id = "driver.on-disk",
    .area = "driver",
    .title = "The driver on disk is the loaded one",
    .needs = {"driver.loaded"},
    .codes = {Code::driver_disk_mismatch},
    .run = check_driver_on_disk,
};

}  // namespace gdr::checks
