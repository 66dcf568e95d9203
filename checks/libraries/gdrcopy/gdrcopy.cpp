// Is GDRCopy usable? It lets the CPU map GPU memory, and GPUDirect RDMA does not need it.
#include <cerrno>

#include "base/numbers.hpp"
#include "base/phrases.hpp"
#include "checks/gpu/driver_advice.hpp"
#include "checks/libraries/gdr_use.hpp"
#include "checks/libraries/gdrcopy/gdrcopy.hpp"
#include "checks/logs/rules.hpp"
#include "gdr/check.hpp"
#include "gdr/reader.hpp"

namespace gdr::checks {
namespace {

constexpr Change needs_no_module{"2.6", "Falls back to dma-buf with CUDA 13.3, and then needs no module"};
constexpr std::array gdrcopy_changes{needs_no_module};

std::string gdrcopy_version(const Facts& facts) { return library_version(facts.node.library(soname::gdrcopy)); }

void read_gdrdrv(const Reader& reader, Node& node) {
  if (!node.module("gdrdrv").loaded()) return;
  node.gdrdrv = read_device_node(reader, "/dev/gdrdrv");
  for (const std::string& line : split(reader.text("/proc/devices").value_or(""), "\n")) {
    const Strings columns = words(line);
    if (columns.size() == 2 && columns[1] == "gdrdrv") node.gdrdrv_major = parse_integer(columns[0]);
  }
}

bool gdrcopy_needs_module(const Facts& facts) {
  const auto recent = [](const auto& gpu) { return gpu.second.cuda.version >= 13030; };
  const LibraryVersion version(gdrcopy_version(facts));
  return !version.known() || !version.has(needs_no_module) || std::ranges::none_of(facts.trials.gpus, recent);
}

// The service loads the module and makes the device node, now and at every boot.
Strings start_gdrcopy_service(const Node& node) {
  if (driver_runs_in_container(node)) return set_operator_value("gdrcopy.enabled=true");
  const Packager packager = host_packager(node);
  if (packager == Packager::unknown) return {};
  const bool debian = packager == Packager::apt;
  const std::string start = say("sudo systemctl enable --now {}", debian ? "gdrdrv" : "gdrcopy");
  if (!node.module("gdrdrv").file.absent()) return {"# Its service loads the module and makes the device node:", start};
  return {say("# Install GDRCopy's package {}, and then start its service:", debian ? "gdrdrv-dkms" : "gdrcopy-kmod"),
          held_back(start)};
}

Finding gdrdrv_unloaded(const Node& node) {
  return {.code = Code::gdrdrv_not_loaded,
          .subjects = {"gdrdrv"},
          .message = "The module gdrdrv is not loaded, so MPI and UCX cannot use GDRCopy for small messages.",
          .evidence = {module_evidence(node, "gdrdrv")},
          .fix = {.steps = start_gdrcopy_service(node)}};
}

Finding gdrdrv_node_finding(const Node& node, Code code, std::string_view state) {
  return {.code = code,
          .status = Status::warn,
          .scope = library_scope(node),
          .subjects = {node.gdrdrv.path},
          .message = say("/dev/gdrdrv {}, so MPI and UCX cannot use GDRCopy, which speeds up small messages.", state),
          .evidence = {{node.gdrdrv.path, node.gdrdrv.describe()}}};
}

Finding gdrdrv_node_absent(const Node& node) {
  Finding finding = gdrdrv_node_finding(node, Code::gdrdrv_node_missing, "is missing although gdrdrv is loaded");
  if (node.platform.container)
    finding.fix.steps = {
        "# Give the container the host's device: docker run --device /dev/gdrdrv, or NVIDIA_GDRCOPY=enabled."};
  return finding;
}

Finding gdrdrv_node_outdated(const Node& node, std::int64_t loaded_major) {
  Finding finding = gdrdrv_node_finding(node, Code::gdrdrv_node_stale, "is left from an earlier load of the module");
  finding.evidence = {{node.gdrdrv.path, say("major {}", node.gdrdrv.status->major)},
                      {"/proc/devices", say("gdrdrv has {}", loaded_major)}};
  if (node.platform.container) finding.fix.steps = {"# Restart the container, once the host's /dev/gdrdrv is right."};
  return finding;
}

Finding gdrdrv_node_closed(const Node& node) {
  const DeviceNode& device = node.gdrdrv;
  const char* state = device.refusal != 0 ? "is closed to this user" : "is closed to all but root";
  Finding finding = gdrdrv_node_finding(node, Code::gdrdrv_node_denied, state);
  if (!device.root_only()) {
    finding.scope = Scope::process;
    finding.fix.steps = {"# Add the user to the device's group. Or, if your site does not limit it on purpose:",
                         held_back("sudo chmod 0666 /dev/gdrdrv")};
  }
  if (device.refusal == EPERM)
    finding.fix.steps = {"# A device cgroup refuses it. Grant the device, as with docker run --device /dev/gdrdrv."};
  return finding;
}

// The fault that files show to keep the library from working.
std::optional<Finding> gdrdrv_obstacle(const Node& node) {
  const DeviceNode& device = node.gdrdrv;
  if (node.module("gdrdrv").unloaded()) return gdrdrv_unloaded(node);
  if (device.status.absent()) return gdrdrv_node_absent(node);
  const bool is_device = device.status.known() && device.status->is_device;
  if (is_device && node.gdrdrv_major && device.status->major != *node.gdrdrv_major)
    return gdrdrv_node_outdated(node, *node.gdrdrv_major);
  if (device.refusal != 0 || (node.as_root() && device.root_only())) return gdrdrv_node_closed(node);
  return std::nullopt;
}

Finding libgdrapi_absent(const Node& node) {
  return {.code = Code::gdrcopy_library_missing,
          .scope = library_scope(node),
          .subjects = {soname::gdrcopy},
          .message = "libgdrapi is not installed here, so MPI and UCX cannot use GDRCopy for small messages.",
          .evidence = {{soname::gdrcopy, "not on the library path"}}};
}

Finding gdrcopy_failure(const std::string& gpu, const LibraryAttempt& attempt) {
  Finding finding{.code = Code::gdrcopy_failed, .status = Status::warn, .subjects = {gpu}};
  if (attempt.wrong_bytes > 0) {
    finding.message = "GDRCopy reported success, and copied wrong bytes.";
    finding.evidence = {{"wrong bytes", std::to_string(attempt.wrong_bytes)}};
    return finding;
  }
  finding.message = say("GDRCopy failed in {}.", attempt.failure.call);
  finding.evidence = {call_evidence(attempt.failure)};
  const bool in_pinning = attempt.failure.call == "gdr_pin_buffer";
  const Meaning* meaning = in_pinning ? meaning_of(Operation::pin, attempt.failure.code) : nullptr;
  if (meaning && !meaning->hint.empty()) finding.message += say(" {}", meaning->hint);
  return finding;
}

struct GdrcopyRuns {
  std::size_t passed = 0;
  std::vector<Finding> failures;
  Strings gaps;  // for each other GPU, why it has no result
};

// The library's calls are known by their names. Its clean-up comes after the comparison, and counts too.
std::optional<std::string> gdrcopy_interruption(const Facts& facts, const Gpu& gpu) {
  const std::string loading = say("dlopen {}", facts.node.library(soname::gdrcopy).value_or(""));
  for (const Interruption& interruption : facts.trials.interruptions) {
    const bool in_library = interruption.call.starts_with("gdr_") || interruption.call == loading;
    if (in_library && interruption.gpu == gpu.pci) return how_it_ended(interruption);
  }
  return std::nullopt;
}

// A failure of CUDA is not GDRCopy's, and a crash or a hang is reported with the workers.
GdrcopyRuns judge_gdrcopy_runs(const Facts& facts) {
  GdrcopyRuns runs;
  if (!facts.live() || !has(facts.policy.proved, "gdrcopy")) return runs;
  for (const Gpu* gpu : facts.plan.gpus) {
    const auto attempt = decode<LibraryAttempt>(facts.trials.libraries.find(gdrcopy_step, gpu->pci).value_or(""));
    const bool own_failure = attempt.failure.failed() && attempt.failure.domain != Domain::cuda;
    if (attempt.wrong_bytes > 0 || (attempt.has_context && own_failure)) {
      runs.failures.push_back(gdrcopy_failure(gpu->pci, attempt));
    } else if (const auto ending = gdrcopy_interruption(facts, *gpu)) {
      runs.gaps.push_back(*ending);
    } else if (attempt.compared) {
      ++runs.passed;
    } else {
      runs.gaps.emplace_back(cuda_fault(facts, *gpu) == Code::gpu_busy ? "the GPU is busy" : "it could not be run");
    }
  }
  return runs;
}

std::string gdrcopy_summary(const Facts& facts, const GdrcopyRuns& runs, const std::vector<Finding>& findings) {
  const std::size_t gpus = facts.plan.gpus.size();
  if (runs.passed > 0) {
    const std::string share = runs.passed == gpus ? "" : say("{} of ", runs.passed);
    return say("works (measured): bytes copied both ways on {}{}", share, counted(gpus, "GPU"));
  }
  if (!findings.empty()) return "";
  if (!runs.gaps.empty()) return say("set up, and not seen to work: {}", runs.gaps[0]);
  return facts.node.gdrdrv.status.known() || !gdrcopy_needs_module(facts) ? "set up" : "";
}

void check_gdrcopy(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  const bool required = has(facts.policy.required, "gdrcopy");
  const GdrcopyRuns runs = judge_gdrcopy_runs(facts);
  // A run as root says nothing of a device node that is closed to all others.
  const bool settled_by_run = runs.passed > 0 && !(node.as_root() && node.gdrdrv.root_only());
  const bool by_files = gdrcopy_needs_module(facts) && !settled_by_run;
  const auto obstacle = by_files ? gdrdrv_obstacle(node) : std::nullopt;

  std::vector<Finding> findings;
  if (obstacle) findings.push_back(*obstacle);
  if (node.library(soname::gdrcopy).absent()) findings.push_back(libgdrapi_absent(node));
  for (const Finding& failure : runs.failures) {
    const bool follows_from_obstacle = obstacle && failure.evidence.at(0).source == "gdr_open";
    if (!follows_from_obstacle) findings.push_back(failure);
  }
  for (Finding& finding : findings) {
    if (required) finding.status = Status::fail;
    out.add(finding);
  }
  out.summary = gdrcopy_summary(facts, runs, findings);
  if (required && findings.empty() && !runs.gaps.empty())
    out.add(not_seen("A run of GDRCopy, which is required,", Evidence{"--prove gdrcopy", runs.gaps[0]}));
  if (required && by_files && !obstacle && !node.gdrdrv.status.known())
    out.add(not_seen("The state of GDRCopy, which is required,", node.gdrdrv.status));
}

const Check jobs_gdrcopy{
    .id = "jobs.gdrcopy",
    .area = "gdrcopy",
    .title = "GDRCopy is usable, where it is set up",
    .needs = {"driver.loaded"},
    .codes = {Code::gdrdrv_not_loaded, Code::gdrcopy_library_missing, Code::gdrdrv_node_missing,
              Code::gdrdrv_node_denied, Code::gdrdrv_node_stale, Code::gdrcopy_failed, Code::job_without_gdr,
              Code::not_observed},
    .run = check_gdrcopy,
};

}  // namespace

extern const Library gdrcopy_library{
    .name = "gdrcopy",
    .title = "GDRCopy",
    .soname = soname::gdrcopy,
    .read = read_gdrdrv,
    .changes = gdrcopy_changes,
    .version = gdrcopy_version,
    .checks = {&jobs_gdrcopy},
    .log_rules = rules::gdrcopy_family,
    .proof = {.run = run_gdrcopy},
};

}  // namespace gdr::checks
