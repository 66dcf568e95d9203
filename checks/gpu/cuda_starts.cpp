#include "base/phrases.hpp"
#include "checks/advice.hpp"
#include "checks/gpu/driver_advice.hpp"
#include "checks/gpu/gpu_traits.hpp"
#include "checks/libraries/library_names.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {

extern const Check cuda_starts;

namespace {

// What the library's file shows, where CUDA was not called.
std::optional<Code> fault_in_files(const Node& node) {
  const Answer& library = node.library(soname::cuda);
  if (!library.known()) return library.absent() ? std::optional(Code::cuda_library_missing) : std::nullopt;
  if (contains(*library, "/stubs/")) return Code::cuda_library_stub;
  const std::string version = library_version(library);
  // A forward-compatibility library differs by design.
  const bool differs = !version.empty() && !node.driver.version.empty() && version != node.driver.version &&
                       !contains(*library, "compat");
  return differs ? std::optional(Code::cuda_driver_mismatch) : std::nullopt;
}

// An unpinned package is the newest, and would no longer fit the loaded module.
Strings install_libcuda(const Node& node) {
  const std::string version = node.driver.version.empty() ? "VERSION" : node.driver.version;
  const bool ubuntu = contains(node.platform.distribution, "Ubuntu");
  const std::string apt = say("'{}={}-*'", ubuntu ? "libnvidia-compute-" + driver_branch(node) : "libcuda1", version);
  const std::string dnf = "nvidia-driver-cuda-libs-" + version;
  const std::string zypper = "nvidia-compute-G06=" + version;
  Strings steps{
      "# Install the driver's libraries at exactly the loaded version, from where the driver came. Packages "
      "would damage a driver that came from NVIDIA's .run installer."};
  append(steps, all_held_back(install(node, Scope::node, {.apt = apt, .dnf = dnf, .zypper = zypper})));
  return steps;
}

void word_missing_libcuda(const Node& node, Finding& finding) {
  finding.message = "libcuda.so.1 cannot be loaded. It comes with the driver, not with the CUDA Toolkit.";
  if (node.platform.container) {
    finding.scope = Scope::process;
    finding.fix.steps = {"# Start the container through the NVIDIA runtime, which brings the host's library:",
                         "# docker run --gpus all, with compute in NVIDIA_DRIVER_CAPABILITIES."};
  } else if (driver_runs_in_container(node)) {
    finding.scope = Scope::process;
    finding.message =
        "libcuda.so.1 is in the GPU Operator's driver container, where pods get it and the host does not.";
    finding.fix.steps = {
        "# The host needs no packages. Run this in a pod that has GPUs, or with --passive on the host."};
  } else {
    finding.fix.steps = install_libcuda(node);
  }
}

void word_mismatch(const Node& node, Finding& finding) {
  const std::string version = library_version(node.library(soname::cuda));
  const std::string path = node.library(soname::cuda).value_or("/usr/lib/");
  const bool off_system_path = !path.starts_with("/usr/lib") && !path.starts_with("/lib");
  const bool job_brought_it = node.platform.container || contains(path, "compat") ||
                              (off_system_path && node.settings.variable("LD_LIBRARY_PATH"));
  const std::string on_disk = node.module("nvidia").file.value_or({}).version;
  finding.message = say("libcuda {} does not fit the loaded kernel module {}.", version.empty() ? "here" : version,
                        node.driver.version);
  if (job_brought_it) {
    finding.scope = Scope::process;
    finding.fix.steps = {
        "# Take this libcuda out of the image and off LD_LIBRARY_PATH, so that the driver's own is found:",
        "ldconfig -p | grep libcuda.so"};
  } else if (!version.empty() && !on_disk.empty() && on_disk != version) {
    finding.fix.steps = {
        say("# The module on disk is {}, so a reboot alone will not help. Install the driver's kernel "
            "modules and libraries at one version.",
            on_disk)};
    finding.fix.reboot = true;
  } else {
    finding.fix.steps = {"# The driver's packages changed while the old module stayed loaded."};
    finding.fix.reboot = true;
  }
}

// Error 802 has three causes, by the kind of machine.
void word_system_not_ready(const Node& node, const Gpu& gpu, Finding& finding) {
  if (is_rack_scale(node, gpu)) {
    finding.message = "CUDA says that the system is not ready: this GPU has not joined the rack's NVLink fabric.";
    finding.headline = "a GPU has not joined the NVLink fabric";
    finding.fix.steps = {
        "# Fabric Manager runs on the rack's switch trays, not on this node. Ask the rack's admin to start it "
        "there, with a partition that includes this GPU. The GPU's side shows here:",
        "nvidia-smi -q | grep -A4 Fabric"};
  } else if (node.platform.confidential) {
    finding.message =
        "CUDA says that the system is not ready. In a confidential VM, the GPU waits until it is attested.";
    finding.headline = "the confidential GPU is not set ready";
    finding.fix.steps = {"nvidia-smi conf-compute -grs",
                         "# Attest the GPU, and only then set it ready, since that lets it take confidential work:",
                         held_back("sudo nvidia-smi conf-compute -srs 1")};
  } else {
    finding.message =
        "CUDA says that the system is not ready. On a node with NVSwitches, that means that Fabric Manager "
        "is not running.";
    if (!driver_runs_in_container(node)) return;
    finding.fix.steps = {
        "# The GPU Operator's driver container runs Fabric Manager. Ask the cluster's admin to restart it. Its log "
        "says why it failed:",
        "kubectl logs -n gpu-operator daemonset/nvidia-driver-daemonset --all-containers"};
  }
}

void word_hidden_from_cuda(Finding& finding) {
  finding.scope = Scope::process;
  finding.message = "The driver holds the GPU, and CUDA in this process does not see it.";
  finding.fix.steps = {"nvidia-smi -L",
                       "# If that lists none even for root on the host, the driver could not start the "
                       "GPU. Run gdr-doctor there as root, which also reads the kernel log."};
}

void word_no_instance(Finding& finding) {
  finding.status = Status::unknown;
  finding.scope = Scope::process;
  finding.message = "The GPU is in MIG mode, and this process has no instance on it that could be probed.";
  finding.fix.steps = {"nvidia-smi -L", "# Run again with CUDA_VISIBLE_DEVICES set to the UUID of an idle instance."};
  finding.headline = "no MIG instance could be probed";
}

Finding cuda_finding(const Facts& facts, const Gpu& gpu, Code fault) {
  const Node& node = facts.node;
  const CallResult& failure = facts.trials.gpu(gpu.pci).cuda.failure;
  Finding finding{.code = fault,
                  .status = Status::fail,
                  .confidence = facts.live() ? Confidence::proven : Confidence::suspected,
                  .subjects = {gpu.pci}};
  if (failure.failed()) finding.evidence.push_back(call_evidence(failure));
  const Answer& library = node.library(soname::cuda);
  if (library.known() || library.absent()) {
    finding.evidence.push_back({soname::cuda, library.value_or("not on the library path")});
  }
  switch (fault) {
    case Code::cuda_library_missing: word_missing_libcuda(node, finding); break;
    case Code::cuda_driver_mismatch: word_mismatch(node, finding); break;
    case Code::fabric_manager_not_ready: word_system_not_ready(node, gpu, finding); break;
    case Code::gpu_hidden: word_hidden_from_cuda(finding); break;
    case Code::not_observed: word_no_instance(finding); break;
    case Code::cuda_library_stub:
      finding.scope = Scope::process;
      finding.message = "The libcuda.so.1 that is found first is the CUDA Toolkit's stub, which is for linking only.";
      break;
    default: finding.message = say("CUDA does not start: {} gives {}.", failure.call, failure.text());
  }
  return finding;
}

void check_cuda_starts(const Facts& facts, CheckResult& out) {
  out.skipped = why_libraries_are_not_judged(facts.node);
  if (!out.skipped.empty()) return;
  std::size_t working = 0;
  int version = 0;
  for (const Gpu* gpu : facts.plan.gpus) {
    const CudaTrial& cuda = facts.trials.gpu(gpu->pci).cuda;
    const auto fault = facts.live() ? cuda_fault(facts, *gpu) : fault_in_files(facts.node);
    const bool explained_by_its_node = fault == Code::gpu_hidden && gpu->node.closed() && has_some_gpu_node(facts.node);
    if (fault && has(cuda_starts.codes, *fault) && !explained_by_its_node) out.add(cuda_finding(facts, *gpu, *fault));
    if (cuda.allocated && !fault) ++working;
    version = cuda.version.value_or(version);
  }
  if (working > 0) {
    out.summary = say("CUDA {}.{} works on {}", version / 1000, version % 1000 / 10, counted(working, "GPU"));
  } else {
    out.skipped = unproven(facts, "CUDA was not seen to work on any GPU");
  }
}

}  // namespace

extern const Check cuda_starts{
    .id = "cuda.starts",
    .area = "cuda",
    .title = "CUDA starts and gives GPU memory",
    .needs = {"driver.loaded", "gpu.scope"},
    .codes = {Code::cuda_library_missing, Code::cuda_library_stub, Code::cuda_driver_mismatch,
              Code::fabric_manager_not_ready, Code::cuda_init_failed, Code::gpu_hidden, Code::not_observed},
    .run = check_cuda_starts,
};

}  // namespace gdr::checks
