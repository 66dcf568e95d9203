// From the call, the errno and the files to the reason why a route is closed.
#include <cerrno>

#include "checks/assess.hpp"
#include "gdr/base/numbers.hpp"
#include "gdr/base/sizes.hpp"
#include "gdr/model/gpu_traits.hpp"
#include "gdr/model/library_names.hpp"

namespace gdr {
namespace {

using State = RouteState::State;
using enum Code;

std::optional<Code> import_refusal(int error) {
  if (error == EPROTONOSUPPORT || error == ENOTTY) return dmabuf_kernel_unsupported;
  if (error == EOPNOTSUPP) return dmabuf_nic_unsupported;
  return std::nullopt;
}

std::optional<CallResult> import_probe(const Facts& facts, const Nic& nic) {
  for (const PairTrial* trial : facts.trials.of_nic(nic.name)) {
    if (trial->import_probe) return trial->import_probe;
  }
  return std::nullopt;
}

std::optional<Code> export_obstacle(const Facts& facts, const Gpu& gpu) {
  const Node& node = facts.node;
  const GpuTrial& trial = facts.trials.gpu(gpu.pci);
  if (trial.dmabuf_export && !trial.dmabuf_export->failed()) return std::nullopt;
  if (trial.dmabuf_export && trial.cuda.dmabuf_supported == 1 && trial.dmabuf_export->code != CallResult::missing) {
    return std::nullopt;  // advertised, so it broke
  }
  if (node.driver.flavour.is(Flavour::proprietary)) return driver_proprietary;
  const bool old_vgpu = is_vgpu(gpu) && !node.driver.version.empty() && numbers_in(node.driver.version) < Version{580};
  if (trial.dmabuf_export || old_vgpu || node.platform.architecture == "ppc64le") return dmabuf_export_unsupported;
  return std::nullopt;
}

std::vector<Code> dmabuf_obstacles(const Facts& facts, const Pair& pair) {
  std::vector<Code> causes;
  if (const auto cause = export_obstacle(facts, *pair.gpu)) causes.push_back(*cause);
  const auto probe = import_probe(facts, *pair.nic);
  if (probe && probe->code != CallResult::missing) {
    if (const auto cause = import_refusal(probe->code)) causes.push_back(*cause);
    return causes;
  }
  const Version library = numbers_in(library_version(facts.node.library(soname::verbs)));
  if (probe || (!facts.live() && !library.empty() && library < Version{1, 12}))
    causes.push_back(dmabuf_library_too_old);
  if (facts.node.stack.dmabuf_import.is(false)) causes.push_back(dmabuf_kernel_unsupported);
  if (pair.nic->family == NicFamily::mlx4 || pair.nic->family == NicFamily::no_route)
    causes.push_back(dmabuf_nic_unsupported);
  return causes;
}

bool peer_client_loaded(const Node& node, const Nic& nic) {
  if (nic.family == NicFamily::efa) return !nic.efa_peer_client.value_or("").empty();
  return node.module("nvidia_peermem").loaded() || node.module("nv_peer_mem").loaded();
}

// Only mlx5 is known to ask peer clients in every stack that has the API.
bool asks_peer_clients(const Node& node, const Nic& nic) {
  return nic.family == NicFamily::mlx5 || nic.family == NicFamily::efa ||
         (nic.family == NicFamily::mlx4 && node.stack.ofed != false);
}

bool built_for_another_stack(const Node& node, const ModuleFile& peermem) {
  if (peermem.imports_peer_api == false) return true;
  return !peermem.peer_api_checksum.empty() &&
         std::ranges::any_of(std::array{"ib_core", "ib_uverbs"}, [&](const char* owner) {
           const std::string exported = node.module(owner).file.value_or({}).peer_api_checksum;
           return !exported.empty() && exported != peermem.peer_api_checksum;
         });
}

std::optional<Code> peermem_obstacle(const Node& node, const Nic& nic) {
  if (nic.family == NicFamily::efa) {
    const bool unreadable = !nic.efa_peer_client.known() && !nic.efa_peer_client.absent();
    if (peer_client_loaded(node, nic) || unreadable) return std::nullopt;
    return node.module("efa_nv_peermem").file.known() ? peermem_not_loaded : peermem_not_installed;
  }
  if (nic.family == NicFamily::no_route || (nic.family == NicFamily::mlx4 && node.stack.ofed == false))
    return peermem_api_missing;
  if (peer_client_loaded(node, nic)) return std::nullopt;
  if (node.stack.peer_api.is(false)) return peermem_api_missing;
  const Module& peermem = node.module("nvidia_peermem");
  if (!peermem.unloaded()) return std::nullopt;
  if (peermem.file.absent())
    return node.module("nv_peer_mem").file.known() ? peermem_not_loaded : peermem_not_installed;
  if (peermem.file.known() && built_for_another_stack(node, *peermem.file)) {
    // A stub on a stack that is not OFED was most likely built for want of the API.
    return node.stack.peer_api.known() || node.stack.ofed == true ? peermem_needs_rebuild : peermem_api_missing;
  }
  return peermem_not_loaded;
}

bool modules_seen(const Facts& facts, const Nic& nic, Route route) {
  const Node& node = facts.node;
  if (route == Route::peermem) return peer_client_loaded(node, nic) && asks_peer_clients(node, nic);
  return node.driver.flavour.is(Flavour::open) && node.stack.verbs_running.is(true) && nic.family != NicFamily::unknown;
}

// dma-buf reports a full BAR1 as ENOMEM, and peer memory as EFAULT.
bool bar1_is_full(const Facts& facts, const Pair& pair) {
  if (const auto free = facts.trials.gpu(pair.gpu->pci).state.bar1_free) return *free < 2 * MiB;
  const auto& routes = facts.trial(pair).routes;
  return routes[Route::dmabuf].result.code == ENOMEM && routes[Route::peermem].result.code == EFAULT &&
         peer_client_loaded(facts.node, *pair.nic);
}

// The route was set up as far as anything shows, and failed all the same.
Code breakage(const Facts& facts, const Pair& pair, Route route, const Attempt& attempt) {
  if (attempt.wrong_bytes > 0) return data_corrupt;
  if (attempt.registered) return transfer_failed;
  const int error = attempt.result.code;
  if (!attempt.result.is_errno()) {
    return error == cuda_result::out_of_memory && bar1_is_full(facts, pair) ? bar1_exhausted
                                                                            : dmabuf_export_unsupported;
  }
  if (error == errno_refused_by_driver) return topology_refused;
  if (error == (route == Route::dmabuf ? ENOMEM : EFAULT) && bar1_is_full(facts, pair)) return bar1_exhausted;
  return route == Route::dmabuf ? import_refusal(error).value_or(registration_failed) : registration_failed;
}

}  // namespace

RouteState assess_route(const Facts& facts, const Pair& pair, Route route) {
  const PairTrial& trial = facts.trial(pair);
  const Attempt& attempt = trial.routes[route];
  if (attempt.outcome == Outcome::works) return {.state = State::works, .proven = true};
  if (attempt.outcome == Outcome::registers) return {.state = State::registers, .proven = true};
  const auto broke = [&] { return RouteState{State::closed, {breakage(facts, pair, route, attempt)}, true, true}; };
  if (attempt.registered) return broke();

  if (const auto refusal = gpu_refusal(facts, *pair.gpu)) {
    return refusal == not_observed ? RouteState{} : RouteState{State::closed, {*refusal}, false, attempt.failed()};
  }
  // Where host memory does not register either, this failure says nothing of the route.
  const bool told = attempt.failed() && (trial.host.registered ||
                                         (route == Route::dmabuf && control_fault(facts, trial.host) == memlock_low));
  // A NIC is written off by its name only where no call can be made.
  if (route == Route::peermem && pair.nic->family == NicFamily::no_route && facts.live() && !told) return {};
  std::vector<Code> obstacles;
  if (route == Route::dmabuf) {
    obstacles = dmabuf_obstacles(facts, pair);
  } else if (const auto obstacle = peermem_obstacle(facts.node, *pair.nic)) {
    obstacles = {*obstacle};
  } else if (told && attempt.result.code == EFAULT && !modules_seen(facts, *pair.nic, route)) {
    const bool loaded = peer_client_loaded(facts.node, *pair.nic);
    return {State::closed, {loaded ? peermem_api_missing : peermem_not_loaded}, false, false};
  }
  if (!obstacles.empty())
    return {State::closed, obstacles, false, told || (route == Route::dmabuf && attempt.failed())};
  if (told) return broke();
  return {.state = modules_seen(facts, *pair.nic, route) && !attempt.failed() ? State::plausible : State::unseen};
}

}  // namespace gdr
