#include "checks/advice.hpp"
#include "checks/gpu/order.hpp"
#include "gdr/base/numbers.hpp"
#include "gdr/base/phrases.hpp"
#include "gdr/model/library_names.hpp"

namespace gdr::checks {
namespace {

// What the library's file shows, where CUDA was not called.
std::optional<Code> fault_in_files(const Node& node) {
  const Answer& library = node.library(soname::cuda);
  if (library.absent()) return Code::cuda_library_missing;
  if (!library.known()) return std::nullopt;
  if (contains(*library, "/stubs/")) return Code::cuda_library_stub;
  const std::string version = library_version(library);
  // A forward-compatibility library differs by design.
  const bool differs = !version.empty() && !node.driver.version.empty() && version != node.driver.version &&
                       !contains(*library, "compat");
  return differs ? std::optional(Code::cuda_driver_mismatch) : std::nullopt;
}

void word_missing(const Node& node, Finding& finding) {
  finding.scope = library_scope(node);
  finding.message = "libcuda.so.1 cannot be loaded. It comes with the driver, not with the CUDA Toolkit.";
  const std::string branch(cut(node.driver.version, '.').first);
  const std::string apt = contains(node.platform.distribution, "Ubuntu") && parse_integer(branch)
                              ? "libnvidia-compute-" + branch
                              : "libcuda1";
  finding.fix.steps =
      node.platform.container
          ? Strings{"# Start the container through the NVIDIA runtime, which brings the host's library:",
                    "# docker run --gpus all, with compute in NVIDIA_DRIVER_CAPABILITIES."}
          : install(node, Scope::node, {apt.c_str(), "nvidia-driver-cuda-libs", "nvidia-compute-G06"});
}

void word_mismatch(const Node& node, Finding& finding) {
  const std::string version = library_version(node.library(soname::cuda));
  const std::string folder = node.library(soname::cuda).value_or("/usr/lib/");
  const bool brought =
      node.platform.container || contains(folder, "compat") ||
      (node.settings.variable("LD_LIBRARY_PATH") && !folder.starts_with("/usr/lib") && !folder.starts_with("/lib"));
  finding.scope = brought ? Scope::process : Scope::node;
  finding.message = say("libcuda {} does not fit the loaded kernel module {}.", version.empty() ? "here" : version,
                        node.driver.version);
  finding.fix =
      brought ? Fix{{"# Take this libcuda out of the image and off LD_LIBRARY_PATH, so that the driver's own is found:",
                     "ldconfig -p | grep libcuda.so"}}
              : Fix{{"# The driver's packages changed while the old module stayed loaded.", "sudo reboot"}, true};
}

// Returns false for a fault that another check reports.
bool word(const Node& node, const CallResult& failure, Finding& finding) {
  switch (finding.code) {
    case Code::cuda_library_missing: word_missing(node, finding); break;
    case Code::cuda_driver_mismatch: word_mismatch(node, finding); break;
    case Code::cuda_library_stub:
      finding.scope = Scope::process;
      finding.message = "The libcuda.so.1 that is found first is the toolkit's stub, which is for linking only.";
      break;
    case Code::fabric_manager_not_ready:
      finding.message =
          "CUDA says that the system is not ready. On an NVSwitch node, that is Fabric Manager not running.";
      break;
    case Code::gpu_hidden:
      finding.scope = Scope::process;
      finding.message = "The driver holds the GPU, and CUDA in this process does not see it.";
      finding.fix.steps = {
          "nvidia-smi -L",
          "# If that lists none even for root on the host, the driver could not start it:", "sudo dmesg | grep NVRM"};
      break;
    case Code::cuda_init_failed:
      finding.message = say("CUDA does not start: {} gives {}.", failure.call, failure.text());
      break;
    case Code::not_observed:
      finding.status = Status::unknown;
      finding.scope = Scope::process;
      finding.message = "The GPU is in MIG mode, and this process has no instance on it that could be probed.";
      finding.fix.steps = {"nvidia-smi -L",
                           "# Run again with CUDA_VISIBLE_DEVICES set to the UUID of an idle instance."};
      break;
    default: return false;
  }
  return true;
}

void check_cuda_starts(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  if (node.mode == Mode::sysroot) {
    out.skipped = "libraries are not judged in a sysroot";
    return;
  }
  std::size_t allocated = 0;
  int version = 0;
  for (const Gpu* gpu : facts.plan.gpus) {
    const CudaTrial& cuda = facts.trials.gpu(gpu->pci).cuda;
    allocated += cuda.allocated ? 1 : 0;
    version = cuda.version.value_or(version);
    const auto fault = facts.live() ? cuda_fault(facts, *gpu) : fault_in_files(node);
    if (!fault) continue;
    Finding finding{.code = *fault,
                    .status = Status::fail,
                    .confidence = facts.live() ? Confidence::proven : Confidence::suspected,
                    .subjects = {gpu->pci}};
    if (cuda.failure.failed()) finding.evidence.push_back(call_evidence(cuda.failure));
    const Answer& library = node.library(soname::cuda);
    if (library.known() || library.absent())
      finding.evidence.push_back({soname::cuda, library.value_or("not on the library path")});
    if (word(node, cuda.failure, finding)) out.add(finding);
  }
  if (allocated > 0)
    out.summary = say("CUDA {}.{} gave a context and memory on {}", version / 1000, version % 1000 / 10,
                      counted(allocated, "GPU"));
}

}  // namespace

const Check cuda_starts{
    .id = "cuda.starts",
    .area = "cuda",
    .title = "CUDA gives a context and memory",
    .needs = {"driver.loaded", "gpu.scope"},
    .codes = {Code::cuda_library_missing, Code::cuda_library_stub, Code::cuda_driver_mismatch,
              Code::fabric_manager_not_ready, Code::cuda_init_failed, Code::gpu_hidden, Code::not_observed},
    .run = check_cuda_starts,
};

}  // namespace gdr::checks
