// The peer-memory route: ibv_reg_mr takes the GPU pointer, and a kernel module such as nvidia-peermem pins its pages.
// EFA's driver has no part in that interface, and pins GPU pages through Amazon's own efa_nv_peermem.
#include <cerrno>

#include "checks/gpu/driver_advice.hpp"
#include "checks/routes/route.hpp"
#include "gdr/check.hpp"

namespace gdr::checks {

extern const Check peermem_route;

namespace {

// What closes the route.

bool peer_module_loaded(const Node& node, const Nic& nic) {
  if (nic.family == NicFamily::efa) return !nic.efa_peer_client.value_or("").empty();
  return node.module("nvidia_peermem").loaded() || node.module("nv_peer_mem").loaded();
}

// Only mlx5 is known to ask the module in every stack that has the interface.
bool nic_asks_peer_module(const Node& node, const Nic& nic) {
  return nic.family == NicFamily::mlx5 || nic.family == NicFamily::efa ||
         (nic.family == NicFamily::mlx4 && node.stack.ofed != false);
}

// NVIDIA's build makes a module that cannot load where it finds no peer-memory interface.
bool is_stub(const ModuleFile& peermem) { return peermem.imports_peer_api == false; }

bool built_for_another_stack(const Node& node, const ModuleFile& peermem) {
  const auto exports_another = [&](const char* owner) {
    const std::string exported = node.module(owner).file.value_or({}).peer_api_checksum;
    return !exported.empty() && exported != peermem.peer_api_checksum;
  };
  return !peermem.peer_api_checksum.empty() && (exports_another("ib_core") || exports_another("ib_uverbs"));
}

constexpr Obstacle interface_missing{Code::peermem_api_missing, RepairCost::change_stack};

// With no sign of the module or of its interface, loading it may well fail, so the repair counts as a larger one.
Obstacle module_not_loaded(const Node& node) {
  const bool may_load =
      node.stack.peer_api.is(true) || node.stack.ofed == true || node.module("nvidia_peermem").file.known();
  return {Code::peermem_not_loaded, may_load ? RepairCost::load_module : RepairCost::change_stack};
}

Obstacle why_module_is_not_loaded(const Node& node) {
  const Observed<ModuleFile>& file = node.module("nvidia_peermem").file;
  const bool kept_elsewhere = node.module("nv_peer_mem").file.known() || driver_runs_in_container(node);
  if (file.absent() && !kept_elsewhere) return {Code::peermem_not_installed, RepairCost::build_module};
  const bool cannot_load = file.known() && (is_stub(*file) || built_for_another_stack(node, *file));
  if (!cannot_load) return module_not_loaded(node);
  // A stub on a stack that is not OFED was most likely built for want of the interface.
  const bool has_interface = node.stack.peer_api.known() || node.stack.ofed == true;
  return has_interface ? Obstacle{Code::peermem_needs_rebuild, RepairCost::build_module} : interface_missing;
}

std::optional<Obstacle> efa_obstacle(const Node& node, const Nic& nic) {
  const bool unreadable = !nic.efa_peer_client.known() && !nic.efa_peer_client.absent();
  if (peer_module_loaded(node, nic) || unreadable) return std::nullopt;
  if (node.module("efa_nv_peermem").file.known()) return Obstacle{Code::peermem_not_loaded, RepairCost::load_module};
  // Amazon's module works only with the open driver.
  const bool may_work = !node.driver.flavour.is(Flavour::proprietary);
  return Obstacle{Code::peermem_not_installed, may_work ? RepairCost::build_module : RepairCost::out_of_reach};
}

// nvidia-peermem and Mellanox's OFED are no remedy for another maker's NIC.
Obstacle driver_never_asks(const Nic& nic) {
  return nic.family == NicFamily::dmabuf_only ? Obstacle{Code::peermem_api_missing, RepairCost::out_of_reach}
                                              : interface_missing;
}

std::optional<Obstacle> obstacle_in_files(const Node& node, const Nic& nic) {
  if (nic.family == NicFamily::efa) return efa_obstacle(node, nic);
  const bool loaded = peer_module_loaded(node, nic);
  const bool never_asks = nic.family == NicFamily::no_route || (nic.family == NicFamily::dmabuf_only && !loaded) ||
                          (nic.family == NicFamily::mlx4 && node.stack.ofed == false);
  if (never_asks) return driver_never_asks(nic);
  if (!loaded && node.stack.peer_api.is(false)) return interface_missing;
  if (loaded || !node.module("nvidia_peermem").unloaded()) return std::nullopt;
  return why_module_is_not_loaded(node);
}

RouteSetup examine_peermem(const Facts& facts, const Pair& pair) {
  const bool refused = was_refused(facts, pair, Route::peermem);
  const Node& node = facts.node;
  const Nic& nic = *pair.nic;
  // A NIC's name alone closes the route only where no call can be made.
  if (nic.family == NicFamily::no_route && facts.live() && !refused) return {};
  if (const auto obstacle = obstacle_in_files(node, nic)) return {.obstacles = {*obstacle}, .proven = refused};
  const bool loaded = peer_module_loaded(node, nic);
  const bool modules_seen = loaded && nic_asks_peer_module(node, nic);
  // EFAULT means that no module claimed the memory. Where files show nothing, that suggests why.
  const bool unclaimed = refused && facts.trial(pair).routes[Route::peermem].result.code == EFAULT;
  if (unclaimed && !modules_seen) return {.obstacles = {loaded ? driver_never_asks(nic) : module_not_loaded(node)}};
  return {.modules_seen = modules_seen};
}

Code cause_of_peermem_refusal(const CallResult& refusal) {
  return usual_cause_of_refusal(Operation::register_pointer, refusal);
}

// What the next boot does to it.

BootOutlook lost_at_boot(const std::string& reason, const Evidence& evidence, const Strings& steps) {
  return {.chance = BootOutlook::Chance::closed, .reason = reason, .evidence = evidence, .steps = steps};
}

std::optional<BootOutlook> module_cannot_load_at_boot(const Node& node) {
  const Module& peermem = node.module("nvidia_peermem");
  const bool new_kernel = !node.platform.next_kernel.empty();
  const std::string& kernel = new_kernel ? node.platform.next_kernel : node.platform.kernel;
  const Observed<ModuleFile>& file = new_kernel ? peermem.next_file : peermem.file;
  if (file.absent() && node.module("nvidia").file.known()) {
    return lost_at_boot(say("kernel {} has no nvidia-peermem module", kernel),
                        {"/lib/modules/" + kernel, "has no nvidia-peermem module"}, rebuild_driver(node, kernel));
  }
  if (!file.known()) return std::nullopt;
  if (!is_stub(*file) && (new_kernel || !built_for_another_stack(node, *file))) return std::nullopt;
  Strings steps{
      say("# First see that the RDMA modules of kernel {} have the peer-memory interface, as OFED's do.", kernel)};
  append(steps, rebuild_driver(node, kernel));
  return lost_at_boot(
      say("the nvidia-peermem of kernel {} was not built for its RDMA modules, and cannot load", kernel),
      {file->path, is_stub(*file) ? "a stub" : "built for other RDMA modules"}, steps);
}

BootOutlook peermem_after_boot(const Facts& facts, const PairState& pair) {
  using Chance = BootOutlook::Chance;
  const Node& node = facts.node;
  const Module& peermem = node.module("nvidia_peermem");
  if (pair.routes[Route::peermem].closed()) return {.chance = Chance::closed};
  if (pair.nic->family == NicFamily::efa || !peermem.loaded()) return {.chance = Chance::open};
  if (const auto lost = module_cannot_load_at_boot(node)) return *lost;
  // A container has its own /etc.
  if (node.platform.container || peermem.file.value_or({}).loads_at_boot != false) return {.chance = Chance::open};
  return {.chance = Chance::doubtful,
          .reason = "no file loads nvidia-peermem at boot, though a service may",
          .evidence = {"/etc/modules-load.d", "does not name nvidia-peermem"},
          .steps = load_module(node, "nvidia-peermem")};
}

// The findings. Each function returns the reason in a few words, for the check's summary.

std::string word_efa_module(const Node& node, const Nic& nic, Finding& finding) {
  finding.message = "Peer memory on EFA needs Amazon's module efa_nv_peermem, and the efa driver is not using it.";
  finding.evidence.push_back({nic.efa_peer_client.source(), nic.efa_peer_client.known() ? "empty" : "absent"});
  if (finding.code == Code::peermem_not_loaded) {
    finding.fix.steps = load_module(node, "efa_nv_peermem");
    return "efa_nv_peermem is not loaded";
  }
  finding.fix.steps = {
      "# With NVIDIA's open driver in place, run Amazon's EFA installer. It reloads the efa driver, "
      "which ends running jobs:",
      held_back("sudo ./efa_installer.sh -y")};
  return "efa_nv_peermem is not installed";
}

std::string word_not_loaded(const Node& node, const ClosedRoute& closed, Finding& finding) {
  const Module& peermem = node.module("nvidia_peermem");
  finding.message =
      peermem.file.known()
          ? "The kernel module nvidia-peermem, which lets a NIC use GPU memory, is installed and not loaded."
          : "No kernel module that lets a NIC use GPU memory, such as nvidia-peermem, is loaded.";
  if (!peermem.file.known()) finding.confidence = Confidence::suspected;
  finding.evidence.push_back(module_evidence(node, "nvidia_peermem"));
  if (finding.status == Status::fail) {
    finding.headline = closed.pairs.front()->dead() ? "no route to GPU memory" : "peer memory is required";
  }
  if (driver_runs_in_container(node)) {
    finding.fix.steps = set_operator_value("driver.rdma.enabled=true");
    finding.fix.steps.emplace_back("# If OFED is installed on the hosts, also set driver.rdma.useHostMofed=true.");
  } else {
    const std::string name = peermem.file.absent() ? "nv_peer_mem" : "nvidia-peermem";
    finding.fix.steps = load_module(node, name);
    finding.fix.short_command = "modprobe " + name;
    if (node.platform.kubernetes) {
      finding.fix.steps.emplace_back("# If the GPU Operator runs the driver, set driver.rdma.enabled=true instead.");
    }
  }
  return "nvidia-peermem is not loaded";
}

std::string word_not_installed(const Node& node, Finding& finding) {
  finding.message = say("The kernel module nvidia-peermem is not installed for kernel {}.", node.platform.kernel);
  finding.evidence.push_back(module_evidence(node, "nvidia_peermem"));
  if (driver_is_older_than(node, 470)) {
    finding.fix.steps = {"# Update the NVIDIA driver to 470 or later, which brings the module, and load it at boot."};
    finding.fix.reboot = true;
  }
  return "nvidia-peermem is not installed";
}

std::string word_other_makers_nic(const Node& node, const Nic& nic, Finding& finding) {
  finding.message = "This NIC's driver reaches GPU memory by dma-buf, and has no peer memory.";
  finding.evidence.push_back(driver_evidence(node, nic));
  finding.fix.steps = {"# Use dma-buf with this NIC, and keep the RDMA modules that came with it or with the kernel."};
  return "this NIC uses dma-buf only";
}

std::string word_interface_missing(const Node& node, const Nic& nic, Finding& finding) {
  if (node.stack.peer_api.is(false)) {
    finding.message = "The kernel's RDMA modules have no peer-memory interface, so nvidia-peermem cannot load.";
    finding.evidence.push_back({node.stack.peer_api.source(), say("no {}", peer_api_symbol)});
  } else {
    finding.message = "This NIC's driver does not ask a peer-memory module for GPU memory.";
    finding.confidence = Confidence::suspected;
    finding.evidence.push_back({"RDMA stack of " + nic.name, node.stack.ofed == true ? "OFED" : "not OFED"});
  }
  finding.fix.reboot = true;
  const auto loses_its_driver = [](const Nic& other) { return other.family == NicFamily::dmabuf_only; };
  if (std::ranges::any_of(node.nics, loses_its_driver)) {
    finding.fix.steps = {
        "# Boot a kernel that has the interface, such as Ubuntu's linux-nvidia, and rebuild the NVIDIA "
        "modules. Mellanox's OFED would take RDMA away from this node's other NICs."};
  } else if (nic.family == NicFamily::mlx4) {
    finding.fix.steps = {"# Install MLNX_OFED 4.9, the last for ConnectX-3, and rebuild the NVIDIA modules."};
  } else if (node.stack.ofed == true) {
    finding.fix.steps = {"# OFED has the interface, so the loaded ib_core or ib_uverbs is not OFED's.",
                         "# Reinstall OFED's kernel modules for this kernel, and rebuild the initramfs."};
  }
  return "the kernel's RDMA modules lack it";
}

std::string word_needs_rebuild(const Node& node, Finding& finding) {
  const ModuleFile file = node.module("nvidia_peermem").file.value_or({});
  finding.message = is_stub(file) ? "nvidia-peermem cannot load, because it was built before OFED was installed."
                                  : "nvidia-peermem cannot load, because it was built for other RDMA modules.";
  finding.evidence.push_back(
      {file.path, say("{} {}", is_stub(file) ? "does not use" : "has another checksum for", peer_api_symbol)});
  finding.fix.steps = rebuild_driver(node, node.platform.kernel);
  append(finding.fix.steps, load_module(node, "nvidia-peermem"));
  return "nvidia-peermem must be rebuilt";
}

std::string word_obstacle(const Facts& facts, const ClosedRoute& closed, Finding& finding) {
  const Node& node = facts.node;
  const Nic& nic = closed.first_nic();
  if (nic.family == NicFamily::efa) return word_efa_module(node, nic, finding);
  if (nic.family == NicFamily::dmabuf_only) return word_other_makers_nic(node, nic, finding);
  switch (finding.code) {
    case Code::peermem_api_missing: return word_interface_missing(node, nic, finding);
    case Code::peermem_not_installed: return word_not_installed(node, finding);
    case Code::peermem_needs_rebuild: return word_needs_rebuild(node, finding);
    default: return word_not_loaded(node, closed, finding);
  }
}

void check_peermem_route(const Facts& facts, CheckResult& out) {
  summarise_route(facts, Route::peermem, out);
  for (const Code cause : peermem_route.codes) report_closed_route(facts, cause, Blame::both, word_obstacle, out);
}

void check_peermem_legacy(const Facts& facts, CheckResult& out) {
  const Node& node = facts.node;
  if (!node.module("nv_peer_mem").running.known()) out.skipped = "the loaded modules were not seen";
  if (!node.module("nv_peer_mem").loaded()) return;
  Finding finding{.code = Code::peermem_legacy,
                  .status = Status::warn,
                  .subjects = {"nv_peer_mem"},
                  .message = "The retired module nv_peer_mem is in use. nvidia-peermem replaces it from driver 470 on.",
                  .evidence = {module_evidence(node, "nv_peer_mem")}};
  if (node.module("nvidia_peermem").loaded()) {
    finding.message = "The retired module nv_peer_mem is loaded beside nvidia-peermem. Only one of them should be.";
  } else if (driver_is_older_than(node, 470)) {
    finding.fix.steps = {
        say("# Keep it for now: driver {} has no nvidia-peermem. Replace it when you update the driver.",
            node.driver.version)};
  }
  out.add(finding);
}

}  // namespace

const RouteJudge peermem_judge{
    .label = "peer memory",
    .errno_of_full_bar1 = EFAULT,
    .counts_against_memlock = true,
    .examine = examine_peermem,
    .cause_of_refusal = cause_of_peermem_refusal,
    .after_boot = peermem_after_boot,
};

extern const Check peermem_route{
    .id = "peermem.route",
    .area = "peermem",
    .title = "A peer-memory module serves the NICs",
    .needs = {"nic.support"},
    .codes = {Code::peermem_api_missing, Code::peermem_not_installed, Code::peermem_needs_rebuild,
              Code::peermem_not_loaded},
    .run = check_peermem_route,
};

extern const Check peermem_legacy{
    .id = "peermem.legacy",
    .area = "peermem",
    .title = "The retired nv_peer_mem is not in use",
    .needs = {"nic.support"},
    .codes = {Code::peermem_legacy},
    .run = check_peermem_legacy,
};

}  // namespace gdr::checks
