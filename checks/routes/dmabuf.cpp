// The dma-buf route: the GPU driver exports a buffer as a file descriptor, and ibv_reg_dmabuf_mr imports it.
#include <cerrno>

#include "base/numbers.hpp"
#include "checks/gpu/driver_advice.hpp"
#include "checks/gpu/gpu_traits.hpp"
#include "checks/libraries/library_names.hpp"
#include "checks/routes/route.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {

extern const Check dmabuf_import;

namespace {

// What closes the route.

std::optional<Code> export_obstacle(const Facts& facts, const Gpu& gpu) {
  const Node& node = facts.node;
  const GpuTrial& trial = facts.trials.gpu(gpu.pci);
  const auto& call = trial.dmabuf_export;
  // An export that the driver advertises and then fails is a breakage, not an obstacle.
  const bool advertised = call && trial.cuda.dmabuf_supported == 1 && call->code != CallResult::missing;
  if (advertised || (call && !call->failed())) return std::nullopt;
  if (node.driver.flavour.is(Flavour::proprietary)) return Code::driver_proprietary;
  const bool old_vgpu = is_vgpu(gpu) && driver_is_older_than(node, 580);
  if (call || old_vgpu || node.platform.architecture == "ppc64le") return Code::dmabuf_export_unsupported;
  return std::nullopt;
}

RepairCost export_cost(const Node& node, const Gpu& gpu) {
  return predates_turing(node, gpu) || node.platform.power9 ? RepairCost::out_of_reach : RepairCost::change_gpu_driver;
}

// The errors that come before the buffer is looked at, and so say that the NIC's side lacks dma-buf.
std::optional<Code> import_refusal(int error) {
  const auto cause = likeliest_cause(Operation::register_dmabuf, error);
  return cause && has(dmabuf_import.codes, *cause) ? cause : std::nullopt;
}

// The answer to an import of no file at all, which needs no GPU.
std::optional<CallResult> import_probe_of(const Facts& facts, const Nic& nic) {
  for (const PairTrial* trial : facts.trials.of_nic(nic.name)) {
    if (trial->import_probe) return trial->import_probe;
  }
  return std::nullopt;
}

std::vector<Code> import_obstacles(const Facts& facts, const Nic& nic) {
  std::vector<Code> causes;
  const auto probe = import_probe_of(facts, nic);
  if (probe && probe->code != CallResult::missing) {
    if (const auto cause = import_refusal(probe->code)) causes.push_back(*cause);
    return causes;
  }
  const Version library = numbers_in(library_version(facts.node.library(soname::verbs)));
  const bool old_by_its_name =
      !facts.live() && why_libraries_are_not_judged(facts.node).empty() && !library.empty() && library < Version{1, 12};
  if (probe || old_by_its_name) causes.push_back(Code::dmabuf_library_too_old);
  if (facts.node.stack.dmabuf_import.is(false)) causes.push_back(Code::dmabuf_kernel_unsupported);
  if (nic.family == NicFamily::mlx4 || nic.family == NicFamily::no_route)
    causes.push_back(Code::dmabuf_nic_unsupported);
  return causes;
}

RepairCost import_cost(const Nic& nic, Code cause) {
  if (cause == Code::dmabuf_library_too_old) return RepairCost::update_library;
  const bool never_will = cause == Code::dmabuf_nic_unsupported && nic.family == NicFamily::mlx4;
  return never_will ? RepairCost::out_of_reach : RepairCost::change_stack;
}

RouteSetup examine_dmabuf(const Facts& facts, const Pair& pair) {
  const Node& node = facts.node;
  RouteSetup setup;
  if (const auto cause = export_obstacle(facts, *pair.gpu)) {
    setup.obstacles.push_back({*cause, export_cost(node, *pair.gpu)});
  }
  for (const Code cause : import_obstacles(facts, *pair.nic)) {
    setup.obstacles.push_back({cause, import_cost(*pair.nic, cause)});
  }
  setup.proven = facts.trial(pair).routes[Route::dmabuf].failed();
  setup.modules_seen = node.driver.flavour.is(Flavour::open) && node.stack.verbs_running.is(true) &&
                       pair.nic->family != NicFamily::unknown;
  return setup;
}

Code cause_of_dmabuf_refusal(const CallResult& refusal) {
  if (!refusal.is_errno()) return Code::dmabuf_export_unsupported;
  return import_refusal(refusal.code).value_or(usual_cause_of_refusal(Operation::register_dmabuf, refusal));
}

BootOutlook dmabuf_after_boot(const Facts& facts, const PairState& pair) {
  using Chance = BootOutlook::Chance;
  const Node& node = facts.node;
  const RouteState& now = pair.routes[Route::dmabuf];
  if (now.closed()) {
    const bool opens =
        now.causes == std::vector{Code::driver_proprietary} && node.driver.flavour_on_disk == Flavour::open;
    return {.chance = opens ? Chance::open : Chance::closed};
  }
  if (node.driver.flavour_on_disk != Flavour::proprietary) return {.chance = Chance::open};
  return {.chance = Chance::closed,
          .reason = "the NVIDIA driver on disk is the proprietary one, which has no dma-buf",
          .evidence = {node.module("nvidia").file.value_or({}).path, "proprietary"},
          .steps = install_open_driver(node)};
}

// The findings about the GPU's side.

Fix fix_proprietary_driver(const Node& node, const Gpu& gpu) {
  if (predates_turing(node, gpu)) {
    return {.steps = {
                "# The open module does not drive GPUs before Turing, so dma-buf cannot work here. Use peer memory."}};
  }
  if (node.driver.flavour_on_disk == Flavour::open) {
    return {.steps = {"# The open module is already installed, and the next boot loads it."}, .reboot = true};
  }
  return {.steps = install_open_driver(node), .reboot = !driver_runs_in_container(node)};
}

std::string word_proprietary_driver(const Facts& facts, const ClosedRoute& closed, Finding& finding) {
  const Driver& driver = facts.node.driver;
  finding.message =
      "The loaded NVIDIA driver is the proprietary one. Only the open one can share GPU memory by dma-buf.";
  finding.evidence.push_back({driver.flavour.source(), "proprietary module " + driver.version});
  finding.fix = fix_proprietary_driver(facts.node, closed.first_gpu());
  return "it needs the open NVIDIA driver";
}

std::string word_failed_export(const Facts& facts, const ClosedRoute& closed, Finding& finding) {
  const Node& node = facts.node;
  const Gpu& gpu = closed.first_gpu();
  if (closed.broke()) {
    finding.message = "The GPU driver says that it has dma-buf, and then fails to export one.";
  } else if (is_vgpu(gpu) && driver_is_older_than(node, 580)) {
    finding.message = "The GPU driver exports no dma-buf from a vGPU before release 580.";
  } else {
    finding.message = "The GPU driver will not export a dma-buf.";
  }
  finding.evidence.push_back(
      {"driver", say("{} on {}, {}", node.driver.version, gpu.name, node.platform.architecture)});
  finding.fix.reboot = true;
  return "the GPU driver does not offer it";
}

void check_dmabuf_export(const Facts& facts, CheckResult& out) {
  if (!facts.live() && !facts.node.driver.flavour.known()) out.skipped = "files do not show whether it is set up";
  for (const Gpu* gpu : facts.plan.gpus) {
    const auto& call = facts.trials.gpu(gpu->pci).dmabuf_export;
    if (call && call->failed()) out.skipped = "the GPU did not export one: " + call->text();
  }
  report_closed_route(facts, Code::driver_proprietary, Blame::gpus, word_proprietary_driver, out);
  report_closed_route(facts, Code::dmabuf_export_unsupported, Blame::gpus, word_failed_export, out);
}

// The findings about the NIC's side.

std::string word_old_library(const Node& node, Finding& finding) {
  finding.scope = library_scope(node);
  finding.message = "libibverbs is older than rdma-core 34, and cannot register a dma-buf.";
  finding.evidence.push_back({soname::verbs, node.library(soname::verbs).value_or("unknown file")});
  return "libibverbs is too old";
}

std::string stack_name(const Node& node) {
  return node.stack.ofed == true ? "OFED " + node.stack.ofed_version : "Linux " + node.platform.kernel;
}

// Empty where the stack is not known, which leaves the catalogue's advice.
Strings replace_ib_uverbs(const Node& node, const Nic& nic) {
  const RdmaStack& stack = node.stack;
  if (!stack.ofed) return {};
  const bool on_ofed = *stack.ofed;
  const Version installed = numbers_in(on_ofed ? stack.ofed_version : node.platform.kernel);
  if (installed >= (on_ofed ? Version{5, 5} : Version{5, 12})) {
    return {
        say("# {} has dma-buf, so the loaded ib_uverbs comes from an older RDMA package or a stale initramfs.",
            stack_name(node)),
        "# Remove that package and rebuild the initramfs. This shows which file is installed:", "modinfo -n ib_uverbs"};
  }
  if (on_ofed && nic.family == NicFamily::mlx5) {
    return {"# Upgrade OFED to 5.5 or later (now DOCA-OFED), whose ib_uverbs has dma-buf."};
  }
  return {"# Boot Linux 5.12 or later with its own ib_uverbs, which has dma-buf."};
}

std::string word_old_kernel(const Node& node, const Nic& nic, Finding& finding) {
  const RdmaStack& stack = node.stack;
  finding.message =
      say("The loaded kernel module ib_uverbs cannot register a dma-buf (errno 93). This node runs {}. The "
          "GPU driver and MLX5_SCATTER_TO_CQE play no part.",
          stack_name(node));
  if (stack.dmabuf_import.is(false))
    finding.evidence.push_back({stack.dmabuf_import.source(), say("no {}", dmabuf_symbol)});
  finding.fix.steps = replace_ib_uverbs(node, nic);
  finding.fix.reboot = true;
  return "the kernel's RDMA modules are too old";
}

// Empty for mlx5, which leaves the catalogue's advice.
Strings update_nic_driver(const Nic& nic) {
  if (nic.family == NicFamily::mlx4)
    return {
        "# The driver of ConnectX-3 never got dma-buf, so no update will help. Use peer memory, or replace the card."};
  if (nic.family != NicFamily::dmabuf_only) return {};
  return {
      "# Update rdma-core where the job runs: Intel's NICs have dma-buf from release 45, Broadcom's from 48 and "
      "Microsoft's from 57.",
      "# If that does not help, update the NIC's kernel driver from its maker or with the kernel."};
}

std::string word_nic_without_dmabuf(const Node& node, const Nic& nic, Finding& finding) {
  finding.message = "The NIC's library or kernel driver cannot register a dma-buf (errno 95).";
  finding.evidence.push_back(driver_evidence(node, nic));
  finding.fix.steps = update_nic_driver(nic);
  return "the NIC's driver lacks it";
}

std::string word_import_obstacle(const Facts& facts, const ClosedRoute& closed, Finding& finding) {
  const Nic& nic = closed.first_nic();
  // The probe is the evidence for the NIC's side; a failed export belongs to another finding.
  if (const auto probe = import_probe_of(facts, nic); probe && !closed.broke()) {
    finding.evidence = {call_evidence(*probe)};
    finding.confidence = Confidence::proven;
  }
  if (finding.code == Code::dmabuf_library_too_old) return word_old_library(facts.node, finding);
  if (finding.code == Code::dmabuf_kernel_unsupported) return word_old_kernel(facts.node, nic, finding);
  return word_nic_without_dmabuf(facts.node, nic, finding);
}

void check_dmabuf_import(const Facts& facts, CheckResult& out) {
  summarise_route(facts, Route::dmabuf, out);
  for (const Code cause : dmabuf_import.codes)
    report_closed_route(facts, cause, Blame::nics, word_import_obstacle, out);
}

}  // namespace

const RouteJudge dmabuf_judge{
    .label = "dma-buf",
    .errno_of_full_bar1 = ENOMEM,
    .counts_against_memlock = false,
    .examine = examine_dmabuf,
    .cause_of_refusal = cause_of_dmabuf_refusal,
    .after_boot = dmabuf_after_boot,
};

extern const Check dmabuf_export{
    .id = "dmabuf.export",
    .area = "dma-buf",
    .title = "The GPU driver exports dma-buf",
    .needs = {"gpu.support"},
    .codes = {Code::driver_proprietary, Code::dmabuf_export_unsupported},
    .run = check_dmabuf_export,
};

extern const Check dmabuf_import{
    .id = "dmabuf.import",
    .area = "dma-buf",
    .title = "The RDMA stack imports dma-buf",
    .needs = {"nic.support"},
    .codes = {Code::dmabuf_library_too_old, Code::dmabuf_kernel_unsupported, Code::dmabuf_nic_unsupported},
    .run = check_dmabuf_import,
};

}  // namespace gdr::checks
