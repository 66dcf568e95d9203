#include "checks/advice.hpp"
#include "checks/gpu/driver_advice.hpp"
#include "checks/gpu/gpu_traits.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {
namespace {

Fix see_to_driver_pod() {
  return {.steps = {"# The GPU Operator runs the driver here, so install nothing on the host. Ask the cluster's admin "
                    "why its pod has not loaded it:",
                    "kubectl get pods -n gpu-operator -l app=nvidia-driver-daemonset -o wide"}};
}

Fix keep_nouveau_out(const Node& node) {
  Strings steps{"echo 'blacklist nouveau' | sudo tee /etc/modprobe.d/gdr-blacklist-nouveau.conf"};
  append(steps, rebuild_initramfs(node));
  return {.steps = steps, .reboot = true};
}

Fix take_from_other_driver(const Gpu& gpu, const std::string& holder) {
  return {.steps = {say("# A GPU is usually bound to {} for a virtual machine, which would lose it. If none needs it:",
                        holder),
                    held_back(say("sudo driverctl unset-override {} && sudo modprobe nvidia", gpu.pci))}};
}

Fix load_driver(const Node& node) {
  if (node.module("nvidia").loaded()) {
    return {.steps = {"# Install a current driver of the kind that supports this GPU. "
                      "Blackwell needs the open modules, and GPUs before Turing the proprietary ones."}};
  }
  if (driver_runs_in_container(node)) return see_to_driver_pod();
  Strings steps = load_module(node, "nvidia");
  steps.emplace_back("# If the key is rejected, Secure Boot is on and the module needs signing (mokutil --sb-state).");
  return {.steps = steps};
}

Finding not_held_by_nvidia(const Node& node, const Gpu& gpu) {
  const std::string holder = node.function(gpu.pci).driver.value_or("");
  Finding finding{
      .code = Code::driver_not_loaded,
      .status = Status::fail,
      .subjects = {gpu.pci},
      .evidence = {module_evidence(node, "nvidia"), {"driver of " + gpu.pci, holder.empty() ? "none" : holder}}};
  if (holder.empty()) {
    finding.message = node.module("nvidia").loaded() ? "The nvidia module is loaded, and has not taken the GPU."
                                                     : "The nvidia module is not loaded.";
    finding.fix = load_driver(node);
  } else {
    finding.message = say("The GPU is bound to the driver {}, not to nvidia.", holder);
    finding.fix = holder == "nouveau" ? keep_nouveau_out(node) : take_from_other_driver(gpu, holder);
  }
  return finding;
}

Finding driver_not_built(const Node& node) {
  const std::string& kernel = node.platform.kernel;
  Strings steps = build_driver(node, "");
  steps.emplace_back("sudo modprobe nvidia");
  return {.code = Code::driver_not_built,
          .status = Status::fail,
          .subjects = collect(node.gpus, [](const Gpu& gpu) { return gpu.pci; }),
          .message = say("The nvidia module is not loaded, and not installed for the running kernel {}.", kernel),
          .evidence = {module_evidence(node, "nvidia"), {"/lib/modules/" + kernel, "has no nvidia module"}},
          .fix = {.steps = steps}};
}

std::string loaded_driver_summary(const Driver& driver) {
  const std::string name(trim("NVIDIA " + driver.version));
  return driver.flavour.known() ? say("{}, {} kernel module", name, name_of(*driver.flavour)) : name;
}

void report_unbound_gpus(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  const Module& nvidia = node.module("nvidia");
  std::size_t unbound = 0;
  for (const Gpu& gpu : node.gpus) {
    // While the module runs, a GPU outside the scope is not judged, and one off the bus has its own finding.
    const bool excused = nvidia.loaded() && (!has(facts.plan.gpus, &gpu) || gpu.off_the_bus);
    if (excused || !lacks_driver(node, gpu)) continue;
    ++unbound;
    out.add(not_held_by_nvidia(node, gpu));
  }
  if (unbound > 0 && unbound >= facts.plan.gpus.size()) out.nothing_left = true;
  if (unbound == 0 && !nvidia.running.known()) {
    out.add(not_seen("The list of loaded modules", Evidence{"/proc/modules", "absent"}));
  }
}

void check_driver_loaded(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  const Module& nvidia = node.module("nvidia");
  // A GPU's model and BAR1 can be judged from files that do not show its driver.
  out.nothing_left = node.source->shows_a_process ? !nvidia.loaded() : nvidia.unloaded();
  if (node.gpus.front().vendor != GpuVendor::nvidia) {
    out.nothing_left = true;
    out.skipped = "not judged for AMD GPUs";
  } else if (nvidia.unloaded() && nvidia.file.absent() && !driver_runs_in_container(node)) {
    out.add(driver_not_built(node));
  } else {
    report_unbound_gpus(facts, out);
    if (nvidia.loaded()) out.summary = loaded_driver_summary(node.driver);
  }
}

}  // namespace

extern const Check driver_loaded{
    .id = "driver.loaded",
    .area = "driver",
    .title = "The nvidia driver holds the GPUs",
    .needs = {"gpu.present"},
    .codes = {Code::driver_not_loaded, Code::driver_not_built, Code::not_observed},
    .run = check_driver_loaded,
};

}  // namespace gdr::checks
