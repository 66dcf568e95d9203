#include "checks/gpu/driver_advice.hpp"

#include "base/numbers.hpp"
#include "base/quoting.hpp"
#include "checks/gpu/gpu_traits.hpp"

namespace gdr::checks {
namespace {

// "nvidia/570.124.06": the source in DKMS from which the installed driver is built. Empty if there is none.
std::string dkms_source(const Node& node) {
  const std::string on_disk = node.module("nvidia").file.value_or({}).version;
  const std::string& version = on_disk.empty() ? node.driver.version : on_disk;
  for (const std::string& source : node.driver.dkms_sources) {
    if (cut(source, '/').second == version) return source;
  }
  return "";
}

// The commands are those of NVIDIA's driver installation guide, held to the loaded driver's branch.
Strings open_driver_commands(const Node& node) {
  const std::string branch = driver_branch(node);
  const Platform& platform = node.platform;
  switch (host_packager(node)) {
    case Packager::apt:
      return {
          held_back(say("sudo apt-get install nvidia-open-{0}  # from Ubuntu: nvidia-driver-{0}-server-open", branch))};
    case Packager::dnf:
      if (platform.has_module_streams) {
        return {held_back(say("sudo dnf module switch-to nvidia-driver:{}-open --allowerasing", branch))};
      }
      return {held_back(say("sudo dnf install --allowerasing nvidia-open-{}", branch))};
    case Packager::zypper: return {held_back(say("sudo zypper install nvidia-open-{}", branch))};
    case Packager::unknown: break;
  }
  return {say("# Stay on branch {}. NVIDIA's installation guide has the command.", branch)};
}

}  // namespace

bool driver_is_older_than(const Node& node, int branch) {
  const Version version = numbers_in(node.driver.version);
  return !version.empty() && version.front() < branch;
}

std::string driver_branch(const Node& node) {
  const Version version = numbers_in(node.driver.version);
  return version.empty() ? "BRANCH" : std::to_string(version.front());
}

// The Operator's files are there with a driver from the host's packages too.
bool driver_runs_in_container(const Node& node) {
  return node.platform.driver_container || (node.platform.gpu_operator && node.module("nvidia").file.absent());
}

// A live run needs the libraries itself, wherever it is.
std::string why_libraries_are_not_judged(const Node& node) {
  if (!node.source->shows_a_process) return "libraries are not judged from files";
  const bool on_operator_host = driver_runs_in_container(node) && !node.platform.container;
  return !node.source->calls_drivers && on_operator_host ? "under the GPU Operator, pods bring their own libraries"
                                                         : "";
}

Strings set_operator_value(std::string_view assignment) {
  return {
      say("# The GPU Operator runs the driver, so install nothing on the host. Set its Helm value {}. That restarts "
          "the driver on every GPU node.",
          assignment)};
}

Strings install_open_driver(const Node& node) {
  if (driver_runs_in_container(node)) return set_operator_value("driver.kernelModuleType=open");
  constexpr int first_open_branch = 515;
  Strings steps;
  if (driver_is_older_than(node, first_open_branch)) {
    steps = {say("# Move to a current NVIDIA driver with the open kernel modules; branch {} has none.",
                 driver_branch(node))};
  } else {
    steps = {"# Switch to NVIDIA's open kernel modules. That replaces the driver, so drain the node first."};
    append(steps, open_driver_commands(node));
  }
  if (may_run_fabric_manager(node)) {
    steps.emplace_back("# Fabric Manager, if installed, needs the new driver's exact version.");
  }
  return steps;
}

// `dkms autoinstall` builds only what a kernel lacks.
Strings build_driver(const Node& node, const std::string& kernel) {
  const std::string release = kernel.empty() ? "$(uname -r)" : shell_word(kernel);
  const std::string apt = "linux-headers-" + release;
  const std::string dnf = "kernel-devel-" + release;
  Strings steps = install(node, Scope::node, {.apt = apt, .dnf = dnf, .zypper = "kernel-default-devel"});
  steps.push_back(say("sudo dkms autoinstall -k {}", release));
  if (node.driver.dkms_sources.empty()) {
    steps.emplace_back(
        "# If DKMS has no NVIDIA driver, install the driver's precompiled modules for that kernel instead.");
  }
  return steps;
}

// `dkms remove` would drop the driver's last build from DKMS altogether, and `build --force` uninstalls the old modules
// before it compiles. So the build is tried in a scratch tree first.
Strings rebuild_driver(const Node& node, const std::string& kernel) {
  const std::string source = dkms_source(node);
  std::string target = source.empty() ? "NAME/VERSION" : shell_word(source);
  if (kernel != node.platform.kernel) target += " -k " + shell_word(kernel);
  const std::string command = say(
      "sudo dkms build {0} --dkmstree \"$(mktemp -d)\" && sudo dkms build --force {0} && sudo dkms install --force {0}",
      target);
  if (!source.empty()) return {"# Rebuild the NVIDIA modules, after a trial build that changes nothing:", command};
  return {
      "# Rebuild the NVIDIA modules: run NVIDIA's installer again, or replace precompiled modules with the DKMS "
      "package. If dkms status lists them:",
      held_back(command)};
}

}  // namespace gdr::checks
