// Will GPUDirect RDMA still work after the next boot?
#include "base/phrases.hpp"
#include "checks/gpu/driver_advice.hpp"
#include "checks/routes/route.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

// A module that the running kernel does not have on disk comes from elsewhere, such as a driver container.
bool missing_from_next_kernel(const Module& module) { return module.file.known() && module.next_file.absent(); }

// The GPU driver and the RDMA drivers, without which no route works. The peer-memory module serves one route only.
Strings missing_essential_modules(const Node& node) {
  Strings missing;
  for (const auto& [name, module] : node.modules) {
    if (name != "nvidia_peermem" && module.loaded() && missing_from_next_kernel(module)) missing.push_back(name);
  }
  return missing;
}

Finding next_kernel_lacks(const Node& node, const Strings& modules) {
  const std::string& kernel = node.platform.next_kernel;
  Finding finding{
      .code = Code::reboot_breaks_gdr,
      .status = Status::warn,
      .confidence = Confidence::suspected,
      .subjects = modules,
      .message = say("A later kernel, {}, is installed and lacks {} {}. Unless the boot loader is set to "
                     "another kernel, the next boot ends GPUDirect RDMA.",
                     kernel, modules.size() == 1 ? "the module" : "the modules", some_of(modules)),
      .evidence = {{say("/lib/modules/{}/modules.dep", kernel), "no " + join(modules, ", ")}},
      .fix = {.steps = {"# Do not reboot before this is fixed."}},
  };
  const bool lacks_nvidia = has(modules, "nvidia");
  finding.headline = lacks_nvidia ? "the next kernel has no NVIDIA driver" : "the next kernel lacks RDMA modules";
  if (modules.size() > (lacks_nvidia ? 1 : 0)) {
    finding.fix.steps.push_back(
        say("# Install the RDMA modules of kernel {}: OFED's if you use it, or else the package "
            "linux-modules-extra (Ubuntu) or kernel-modules (RHEL).",
            kernel));
  }
  if (lacks_nvidia) append(finding.fix.steps, build_driver(node, kernel));
  return finding;
}

// The best that any route of the pair can expect. Among equals, one that says what changes.
BootOutlook best_outlook(const Facts& facts, const PairState& pair) {
  const auto outlooks = collect(all_routes, [&](Route route) { return judge_of(route).after_boot(facts, pair); });
  return std::ranges::max(
      outlooks, {}, [](const BootOutlook& outlook) { return std::pair(outlook.chance, !outlook.reason.empty()); });
}

Finding last_route_at_risk(const Gpu& gpu, const BootOutlook& outlook) {
  const bool certain = outlook.chance == BootOutlook::Chance::closed;
  Finding finding{
      .code = Code::reboot_breaks_gdr,
      .status = certain ? Status::warn : Status::info,
      .confidence = Confidence::suspected,
      .subjects = {gpu.pci},
      .message = say("The next boot {} no route to GPU memory: {}.", certain ? "leaves" : "may leave", outlook.reason),
      .evidence = {outlook.evidence}};
  if (certain) finding.fix.steps = {"# Do not reboot before this is fixed."};
  if (!certain) finding.headline = "nothing that was seen sets up the only route at boot";
  append(finding.fix.steps, outlook.steps);
  return finding;
}

void check_next_boot(const Facts& facts, CheckResult& out) {
  if (!facts.node.module("nvidia").file.known()) {
    out.skipped = "the installed modules were not seen";
    return;
  }
  if (const Strings missing = missing_essential_modules(facts.node); !missing.empty()) {
    out.add(next_kernel_lacks(facts.node, missing));
    return;
  }
  for (const PairState& pair : facts.pairs) {
    if (!pair.is_default || pair.dead()) continue;
    const BootOutlook outlook = best_outlook(facts, pair);
    if (!outlook.reason.empty()) out.add(last_route_at_risk(*pair.gpu, outlook));
  }
}

}  // namespace

extern const Check next_boot{
    .id = "driver.next-boot",
    .area = "driver",
    .title = "The next boot keeps the driver and a route",
    .needs = {"driver.loaded"},
    .codes = {Code::reboot_breaks_gdr},
    .run = check_next_boot,
};

}  // namespace gdr::checks
