#include "checks/job/conduct.hpp"

#include <cerrno>

#include "base/algorithms.hpp"
#include "base/numbers.hpp"
#include "base/sizes.hpp"

namespace gdr {
namespace {

using Purpose = JobCall::Purpose;

// A dma-buf is not charged to the limit.
bool met_memlock_limit(const JobCall& call, const Process& limits) {
  const bool is_limited = !limits.may_lock_any && limits.memlock.value_or(GiB) < GiB;
  const bool pins = call.purpose != Purpose::connect && call.route == Route::peermem && call.name != "ibv_open_device";
  return is_limited && pins && (call.error == ENOMEM || call.error == EPERM);
}

// Libraries try devices, sizes and routes until one works, so a failure counts only where nothing took its place.
bool was_overcome(const JobCall& failure, const Conduct& conduct, const Process& limits) {
  if (failure.registers_gpu_memory()) {
    return std::ranges::any_of(conduct.gpu_registrations, [&](const JobCall* success) {
      return success->gpu == failure.gpu && success->nic == failure.nic && success->route != failure.route;
    });
  }
  if (failure.purpose == Purpose::register_memory) {
    const bool any_passed = !conduct.gpu_registrations.empty() || !conduct.other_registrations.empty();
    return any_passed && !met_memlock_limit(failure, limits);
  }
  const bool needs_same_nic = failure.name == "ibv_modify_qp";
  return std::ranges::any_of(conduct.connections,
                             [&](const JobCall* success) { return !needs_same_nic || success->nic == failure.nic; });
}

Attempt failed_attempt(const std::string& call, int error) {
  return {.outcome = Outcome::fails, .result = {.call = call, .code = error, .domain = Domain::system}};
}

// The checks know the registration of host memory by one name.
void add_fault(const JobCall& fault, const Process& limits, PairTrial& trial) {
  if (fault.purpose == Purpose::connect) return;
  if (fault.registers_gpu_memory() && !met_memlock_limit(fault, limits)) {
    trial.routes[fault.route] = failed_attempt(fault.name, fault.error);
  } else {
    trial.host = failed_attempt(fault.purpose == Purpose::register_memory ? "ibv_reg_mr" : fault.name, fault.error);
  }
}

}  // namespace

Conduct::Conduct(const ObservedProcess& process) {
  for (const JobCall& call : process.calls) {
    if (call.failed()) continue;
    if (call.purpose == Purpose::connect) connections.push_back(&call);
    if (call.purpose == Purpose::register_memory)
      (call.registers_gpu_memory() ? gpu_registrations : other_registrations).push_back(&call);
  }
  for (const JobCall& call : process.calls) {
    if (call.failed() && !was_overcome(call, *this, process.limits)) faults.push_back(&call);
  }
}

Strings Conduct::gpus() const {
  Strings offered;
  Strings selected;
  for (const Calls* calls : {&gpu_registrations, &faults, &connections}) {
    for (const JobCall* call : *calls) {
      if (!call->gpu.empty()) add_once(call->registers_gpu_memory() ? offered : selected, call->gpu);
    }
  }
  return offered.empty() ? selected : offered;
}

Strings Conduct::nics_of(const std::string& gpu) const {
  Strings offered;
  Strings used;
  for (const Calls* calls : {&gpu_registrations, &faults, &connections}) {
    for (const JobCall* call : *calls) {
      if (call->nic.empty()) continue;
      if (call->registers_gpu_memory() && call->gpu == gpu) add_once(offered, call->nic);
      add_once(used, call->nic);
    }
  }
  return offered.empty() ? used : offered;
}

Trials trials_of(const Conduct& conduct, const ObservedProcess& process) {
  Trials trials;
  for (const std::string& gpu : conduct.gpus()) {
    trials.gpus[gpu].default_nics = conduct.nics_of(gpu);
    // A process that came as far as a registration has made its queues in pinned host memory.
    for (const std::string& nic : conduct.nics_of(gpu))
      trials.pairs[{nic, gpu}].host = {.outcome = Outcome::registers, .registered = true};
  }
  for (const JobCall* call : conduct.gpu_registrations)
    trials.pairs[{call->nic, call->gpu}].routes[call->route] = {.outcome = Outcome::registers, .registered = true};
  for (const JobCall* fault : conduct.faults) add_fault(*fault, process.limits, trials.pairs[{fault->nic, fault->gpu}]);
  return trials;
}

bool is_rank(const Environment& environment) {
  const auto is_set = [&](const char* name) { return !environment.value(name).empty(); };
  return std::ranges::any_of(std::array{"LOCAL_RANK", "OMPI_COMM_WORLD_RANK", "PMI_RANK"}, is_set);
}

// The innermost launcher comes first.
std::optional<bool> spans_hosts(const Environment& environment) {
  const auto number = [&](const char* name) { return parse_integer(environment.value(name)); };
  // NCCL takes processes with different values of this for different hosts, whatever the launcher says.
  if (!environment.value("NCCL_HOSTID").empty()) return std::nullopt;
  for (const auto& [whole, local] : {std::pair{"WORLD_SIZE", "LOCAL_WORLD_SIZE"},
                                     {"OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_LOCAL_SIZE"},
                                     {"PMI_SIZE", "MPI_LOCALNRANKS"}}) {
    if (number(whole) && number(local)) return *number(whole) > *number(local);
  }
  // A step on one node may still talk to another step of its job.
  if (number("SLURM_STEP_NUM_NODES") > 1) return true;
  if (number("SLURM_JOB_NUM_NODES") == 1) return false;
  return std::nullopt;
}

}  // namespace gdr
