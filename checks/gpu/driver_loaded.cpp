#include "checks/advice.hpp"
#include "checks/gpu/order.hpp"
#include "gdr/model/gpu_traits.hpp"

namespace gdr::checks {
namespace {

Fix release_from(const Node& node, const Gpu& gpu, const std::string& holder) {
  if (holder == "nouveau") {
    Strings steps{"echo 'blacklist nouveau' | sudo tee /etc/modprobe.d/blacklist-nouveau.conf"};
    append(steps, rebuild_initramfs(node));
    return {steps, true};
  }
  if (!holder.empty()) {
    return {{say("# Unless it is meant for a VM, take the GPU from {}:", holder),
             "sudo driverctl unset-override " + gpu.pci, "sudo modprobe nvidia"}};
  }
  if (node.module("nvidia").loaded())
    return {{"# The driver refused this GPU; the kernel log says why:", "sudo dmesg | grep NVRM"}};
  Strings steps = load_module(node, "nvidia");
  steps.emplace_back("# If the key is rejected, Secure Boot is on and the module needs signing (mokutil --sb-state).");
  return {steps};
}

Finding not_built(const Node& node) {
  Strings steps =
      install(node, Scope::node, {"linux-headers-$(uname -r)", "kernel-devel-$(uname -r)", "kernel-default-devel"});
  steps.emplace_back("sudo dkms autoinstall && sudo modprobe nvidia");
  steps.emplace_back("# If dkms knows no nvidia module, install NVIDIA's driver (package nvidia-open).");
  return {
      .code = Code::driver_not_built,
      .status = Status::fail,
      .subjects = collect(node.gpus, [](const Gpu& gpu) { return gpu.pci; }),
      .message =
          say("The nvidia module is not loaded, and not installed for the running kernel {}.", node.platform.kernel),
      .evidence = {module_evidence(node, "nvidia"), {"/lib/modules/" + node.platform.kernel, "has no nvidia module"}},
      .fix = {steps}};
}

void check_driver_loaded(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  const Module& nvidia = node.module("nvidia");
  out.nothing_left = !nvidia.loaded();
  if (nvidia.unloaded() && nvidia.file.absent()) return out.add(not_built(node));

  std::size_t unbound = 0;
  for (const Gpu& gpu : node.gpus) {
    if (!lacks_driver(node, gpu) || (nvidia.loaded() && (!has(facts.plan.gpus, &gpu) || gpu.off_the_bus))) continue;
    ++unbound;
    const std::string holder = node.function(gpu.pci).driver.value_or("");
    out.add({.code = Code::driver_not_loaded,
             .status = Status::fail,
             .subjects = {gpu.pci},
             .message = !holder.empty()   ? say("The GPU is bound to {}, not to nvidia.", holder)
                        : nvidia.loaded() ? "nvidia is loaded, and has not taken the GPU."
                                          : "The nvidia module is not loaded.",
             .evidence = {module_evidence(node, "nvidia"), {"driver of " + gpu.pci, holder.empty() ? "none" : holder}},
             .fix = release_from(node, gpu, holder)});
  }
  if (unbound > 0 && unbound >= facts.plan.gpus.size()) out.nothing_left = true;
  if (!nvidia.running.known() && unbound == 0)
    out.add(not_seen("The list of loaded modules", Answer(Gap::absent, "/proc/modules")));
  if (!nvidia.loaded()) return;
  out.summary = trim("nvidia " + node.driver.version);
  if (node.driver.flavour.known()) out.summary += say(", {} kernel module", name_of(*node.driver.flavour));
}

}  // namespace

const Check driver_loaded{
    .id = "driver.loaded",
    .area = "driver",
    .title = "The nvidia driver holds the GPUs",
    .needs = {"gpu.present"},
    .codes = {Code::driver_not_loaded, Code::driver_not_built, Code::not_observed},
    .run = check_driver_loaded,
};

}  // namespace gdr::checks
